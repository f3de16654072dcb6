"""The pages of results: leaderboard, head to head, heat maps, groups and audit."""
