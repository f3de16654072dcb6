"""The maximum-likelihood fit of the Bradley-Terry model."""
