"""A study's settings, guideline, test patients and progress."""
