"""Hiding what identifies a person: masks in text, and pseudonyms for ids."""
