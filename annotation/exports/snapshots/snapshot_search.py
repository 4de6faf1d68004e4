"""Searching the released snapshots' own files for some text."""

import io
import re
import zipfile
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from importlib import resources
from itertools import chain

from sqlalchemy.orm import Session

from annotation.db.tables import Snapshot, Study
from annotation.exports.snapshots.released import MODEL_FILES, bundle_of, standing_snapshots
from annotation.files.phrases import CONTEXT_COLUMNS
from annotation.privacy.doubts import Doubting
from annotation.privacy.erasure import Erasure
from annotation.privacy.guesses import word_key
from learners.messages import Message

_TEXT = ("text", *CONTEXT_COLUMNS)
_OURS = {
    "patient_id",
    "note_id",
    "phrase_id",
    "split",
    "chosen",
    "plan",
    "not_asked",
    "present_only",
}
"""Any other column of strings is an extra column."""
_AROUND = 6


@dataclass(frozen=True, repr=False)
class SnapshotSearch:
    """Reads each snapshot once. Ask it before taking the write lock, and it is quick under it."""

    in_text: Callable[[str], object] | None
    """Gives something true for a note or phrase that holds what is sought."""
    in_cell: Callable[[str], object] | None = None
    in_writing: Erasure = field(default_factory=Erasure)
    only: Mapping[str, str] = field(default_factory=dict)
    """If given, only the tables' rows that have these cells are searched."""
    patients: tuple[int, ...] = ()
    """A snapshot of any of these patients is found whatever its text."""
    _holds: dict[int, bool] = field(default_factory=dict)

    @staticmethod
    def for_erasure(
        in_text: Erasure, in_writing: Erasure, only: Mapping[str, str] | None = None
    ) -> "SnapshotSearch":
        return SnapshotSearch(
            in_text.find if in_text else None, in_text.is_in, in_writing, only or {}
        )

    def snapshots(self, session: Session, study: Study, besides: Collection[str] = ()) -> list[str]:
        """Name those that hold it, the earliest first."""
        standing = reversed(standing_snapshots(session, study))
        released = [snapshot for snapshot in standing if snapshot.name not in besides]
        for snapshot in released:
            if snapshot.id not in self._holds:
                self._holds[snapshot.id] = any(self._findings(session, snapshot))
        return [snapshot.name for snapshot in released if self._holds[snapshot.id]]

    def _findings(self, session: Session, snapshot: Snapshot) -> Iterator[object]:
        yield any(patient in snapshot.patients for patient in self.patients)
        if not (self.in_text or self.in_writing):
            return
        yield _is_on_card(snapshot.card or "", self.in_writing)
        folder = zipfile.Path(io.BytesIO(bundle_of(session, snapshot)), f"{snapshot.name}/")
        yield from map(self.in_writing.find_in_writing, _words(folder) if self.in_writing else ())
        for name in ("phrases.parquet", "notes.parquet") if self.in_text else ():
            for column, value in _cells(folder / name, self.only):
                finds = self.in_text if column in _TEXT else self.in_cell or self.in_text
                yield finds and finds(value)


def doubts_in(session: Session, snapshot: Snapshot, doubting: Doubting) -> list[str]:
    """List the doubtful words that a snapshot has in view. A phrase is read in its note."""
    from pyarrow.parquet import read_table

    archive = zipfile.ZipFile(io.BytesIO(bundle_of(session, snapshot)))
    notes, phrases = (
        read_table(archive.open(f"{snapshot.name}/{name}.parquet"), columns=["note_id", "text"])  # type: ignore[no-untyped-call]
        for name in ("notes", "phrases")
    )
    whole = set(notes["note_id"].to_pylist())
    loose = (row["text"] for row in phrases.to_pylist() if row["note_id"] not in whole)
    texts = chain((cell.as_py() for cell in notes["text"]), loose)
    return sorted({word_key(t[d.start : d.end]) for t in texts for d in doubting.find(t)})


def withdrawal_warning(snapshots: list[str]) -> Message:
    return Message(
        "snapshot.will_be_withdrawn",
        "These snapshots hold that text, and will be withdrawn: {snapshots}.",
        snapshots=snapshots,
    )


def _is_on_card(card: str, erasure: Erasure) -> bool:
    """The card's own dates do not count, and nor does its "Wilson's interval" for a Dr Wilson."""
    parts = (file for file in resources.files(__package__).iterdir() if file.name.endswith(".md"))
    template = "\n".join(part.read_text("utf-8") for part in parts)
    card = re.sub(r"\\|\d{4}-\d\d-\d\d", "", card)
    return any(
        card[start - _AROUND : end] not in template and card[start : end + _AROUND] not in template
        for start, end in erasure.find_in_writing(card)
    )


def _words(folder: zipfile.Path) -> Iterator[str]:
    """Older snapshots have the topics' words in their ranker alone."""
    from learners.ranking import load_ranker

    if (let_go := folder / "let_go.parquet").exists():
        yield from (word for _, word in _cells(let_go, {}))
    if (vocabulary := folder / "vocabulary.parquet").exists():
        yield from (word for column, word in _cells(vocabulary, {}) if column == "word")
    elif (model := folder / MODEL_FILES["ranker"]).exists():
        yield from (word for words in load_ranker(model.read_bytes()).examples for word in words)


def _cells(file: zipfile.Path, only: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    import pyarrow.compute as pc
    from pyarrow.parquet import ParquetFile

    table = ParquetFile(io.BytesIO(file.read_bytes()))  # type: ignore[no-untyped-call]
    free = [f.name for f in table.schema_arrow if f.type == "string" and f.name not in _OURS]
    for rows in table.iter_batches(1000, columns=[*free, *only]):  # type: ignore[no-untyped-call]
        for column, cell in only.items():
            rows = rows.filter(pc.field(column) == cell)  # type: ignore[no-untyped-call]
        for column in free:
            yield from ((column, value) for value in set(rows[column].to_pylist()) if value)
