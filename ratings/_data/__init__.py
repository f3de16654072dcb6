"""From a votes frame and options to validated arrays."""
