"""Standard errors, confidence intervals and rank ranges that allow for clusters."""
