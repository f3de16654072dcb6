"""File formats, each read into a table of cells: CSV, JSON, Parquet and Excel."""
