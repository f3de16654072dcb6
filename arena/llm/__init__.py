"""Calls to OpenAI-compatible servers, and blinding of what they return."""
