"""Results as text, tables, HTML and figures, for the terminal, the site and the report."""
