"""Bringing files into a study. An import runs in its caller's transaction, and may raise late."""

from annotation.files.formats.headers import MissingColumns
from annotation.imports.diagnoses import DiagnosesImported, import_diagnoses
from annotation.imports.dispatch import ImportOptions, import_file, preview_file
from annotation.imports.labels.run import LabelsImported, import_labels
from annotation.imports.mimic import import_mimic
from annotation.imports.notes import NotesImported, import_notes
from annotation.imports.previews import Preview

__all__ = [
    "DiagnosesImported",
    "ImportOptions",
    "LabelsImported",
    "MissingColumns",
    "NotesImported",
    "Preview",
    "import_diagnoses",
    "import_file",
    "import_labels",
    "import_mimic",
    "import_notes",
    "preview_file",
]
