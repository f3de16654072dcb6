"""The database itself: connections, SQLite and PostgreSQL, migration, backup and copying."""
