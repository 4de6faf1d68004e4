"""Label files: one row per phrase and annotator."""

RESERVED_COLUMNS = frozenset(
    {"phrase_id", "patient_id", "note_id", "start", "end", "text", "annotator", "split", "chosen"}
)
