"""Patient ids that differ only in case or leading zeros, as a spreadsheet or a typist leaves them.

Under a second id, a test patient's text could train, and would outlive forgetting her.
"""

from collections.abc import Iterable

from annotation.files.formats.mistakes import Mistake
from annotation.files.formats.rows import Row
from annotation.privacy.masking import mask
from annotation.privacy.pseudonyms import plain_id

_LONGEST_QUOTED = 40


class LookalikeIds(Mistake):
    """Raised until the file's owner confirms, with `Reading.ids_differ`, that they differ."""


class KnownIds:
    """A study's patients, and those of the files that have been read together."""

    def __init__(self, of_study: Iterable[str] = ()) -> None:
        self._known = set(of_study)
        self._firsts = {plain_id(key): (key, "the study") for key in self._known}
        self._objections: dict[str, str] = {}

    def check(self, row: Row) -> None:
        if not (key := row.value("patient_id")) or key in self._known:
            return
        first, place = self._firsts.setdefault(plain_id(key), (key, str(row.place)))
        if first == key:
            self._known.add(key)
            return
        # The same words for each of her rows, so that she is listed once.
        said = lookalike(row, "patient_id", key, first, place)
        raise LookalikeIds(self._objections.setdefault(key, str(said)))


def lookalike(row: Row, column: str, key: str, other: str, place: str) -> LookalikeIds:
    # pandas writes 8.0 in a column that has gaps.
    how = (
        "a final .0" if key.endswith(".0") != other.endswith(".0") else "its case or leading zeros"
    )
    return LookalikeIds(
        f"{row.place}: {row.heading(column)} {_quoted(key)} differs from "
        f"{_quoted(other)} in {place} only in {how}."
    )


def _quoted(key: str) -> str:
    """A cell that has shifted may hold a note."""
    return repr(mask(key)[0]) if len(key) <= _LONGEST_QUOTED and key.count(" ") < 2 else "(hidden)"
