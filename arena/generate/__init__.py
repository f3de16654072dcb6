"""``arena generate``: fill the pool from model endpoints or Python functions."""
