"""Images and sounds: checking a file, its blind copy, and what a browser is given."""
