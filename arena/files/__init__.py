"""Files in and out: one table reader, and a small file for each thing a table can hold."""
