"""``arena judge``: LLM judges vote on the pool."""
