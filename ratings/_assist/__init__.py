"""People's ratings, narrowed by an LLM judge's votes: prediction-powered inference."""
