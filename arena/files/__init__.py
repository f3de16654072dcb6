"""Reading and writing files: one table reader, and a module for each thing a table can hold."""
