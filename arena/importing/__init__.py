"""Importing files into the database, all or nothing, with a summary of what was done."""
