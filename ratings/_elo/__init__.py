"""Online Elo ratings and their variance."""
