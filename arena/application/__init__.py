"""The user's own application: the votes and responses that it sends, and its voters."""
