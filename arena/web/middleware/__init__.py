"""ASGI middleware: request limits, origins, rate limits and cookies."""
