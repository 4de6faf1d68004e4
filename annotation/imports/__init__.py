"""Bringing files into a study. An import runs in its caller's transaction, and may raise late."""

from annotation.imports.labels import LabelsImported, import_labels
from annotation.imports.notes import NotesImported, import_notes

__all__ = ["LabelsImported", "NotesImported", "import_labels", "import_notes"]
