"""Wardrank for modellers: snapshots, phrases, agreement, the ranker and the ICD-9 classifier.

Wherever a table is wanted, give a DataFrame or a path. Results are DataFrames. Nothing here needs
a study or a server, and bad input raises `WardrankError`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from learners.errors import WardrankError
from learners.languages import Language

if TYPE_CHECKING:
    from wardrank.classifier import (
        Classifier,
        evaluate_classifier,
        load_classifier,
        train_classifier,
    )
    from wardrank.figures import agreement, compare, draw_test, findings
    from wardrank.notes import doubtful_words, mask_notes, split_notes, write_phrases
    from wardrank.ranker import Ranker, load_ranker, train_ranker
    from wardrank.snapshot import Snapshot, open_snapshot
    from wardrank.tables import Table, WardrankWarning, table, write_table

__all__ = [
    "Classifier",
    "Language",
    "Ranker",
    "Snapshot",
    "Table",
    "WardrankError",
    "WardrankWarning",
    "agreement",
    "compare",
    "doubtful_words",
    "draw_test",
    "evaluate_classifier",
    "findings",
    "load_classifier",
    "load_ranker",
    "mask_notes",
    "open_snapshot",
    "split_notes",
    "table",
    "train_classifier",
    "train_ranker",
    "write_phrases",
    "write_table",
]

# Each is imported when one of its names is first used, since pandas, SciPy and torch are slow to.
_MODULES = {
    "classifier": ("Classifier", "evaluate_classifier", "load_classifier", "train_classifier"),
    "figures": ("agreement", "compare", "draw_test", "findings"),
    "notes": ("doubtful_words", "mask_notes", "split_notes", "write_phrases"),
    "ranker": ("Ranker", "load_ranker", "train_ranker"),
    "snapshot": ("Snapshot", "open_snapshot"),
    "tables": ("Table", "WardrankWarning", "table", "write_table"),
}

if not TYPE_CHECKING:
    # Type checkers must not see it, or they would let any misspelt name pass.
    def __getattr__(name):
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"wardrank.{module}"), name)
        raise AttributeError(f"module 'wardrank' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
