"""The files that people import and export."""
