"""Cut a note into phrases: one matter or thought each, with exact offsets."""

from learners.splitting.notes import Span, headings_at, split_each, split_note

__all__ = ["Span", "headings_at", "split_each", "split_note"]
