"""What `Database` does differently on SQLite and on PostgreSQL. Both have the same functions."""
