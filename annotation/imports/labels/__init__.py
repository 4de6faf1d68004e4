"""Importing answers that were given elsewhere."""
