"""What leaves a study: tables, snapshots with their data cards, and backups."""
