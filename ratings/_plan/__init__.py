"""Power analysis and sample size for a study."""
