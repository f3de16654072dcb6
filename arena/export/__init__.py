"""Data exports: votes, responses, voters, comments and preference pairs."""
