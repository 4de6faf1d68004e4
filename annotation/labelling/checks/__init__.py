"""Whole notes that are drawn by lot, for nurses to tick the topics that they document."""
