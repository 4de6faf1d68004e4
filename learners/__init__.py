"""Text, the ranker and phrase selection: arrays and strings in and out."""
