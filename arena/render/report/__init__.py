"""The report: one HTML file that needs no server, and the bundle that rebuilds it."""
