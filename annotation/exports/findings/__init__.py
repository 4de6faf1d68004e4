"""Findings as they leave a study: tables, charts, a methods paragraph, and the notes behind."""
