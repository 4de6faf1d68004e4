"""Retraining a study's models, and what they tell the lead."""
