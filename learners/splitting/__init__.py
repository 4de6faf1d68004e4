"""Cut a note into phrases: one matter or thought each, with exact offsets."""

from learners.splitting.notes import Span, heading_at, headings_at, split_note, splitter

__all__ = ["Span", "heading_at", "headings_at", "split_note", "splitter"]
