"""The JSON API, for the user's own application."""
