"""The database: its tables, transactions, migrations and audit trail."""
