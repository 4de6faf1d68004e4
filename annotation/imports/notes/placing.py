"""The side that a file of notes gives its patients: by a `split` column, or as test only."""

from collections.abc import Sequence
from typing import get_args

from sqlalchemy.orm import Session

from annotation.files.formats.remarks import listing
from annotation.files.notes import SuppliedNote
from annotation.imports.ids import patient_ids
from annotation.imports.moved_patients import who_moves
from annotation.imports.staging import Staging
from annotation.kinds import Split
from annotation.labelling.sides import Claim, Moves
from learners.messages import Message


class Placing:
    """Collects a claim for each patient. A row with an empty split follows the patient's others."""

    def __init__(self, staging: Staging, *, test_only: bool) -> None:
        self._staging, self._test_only = staging, test_only
        self.claims: dict[str, Claim] = {}

    def read(self, notes: Sequence[SuppliedNote]) -> list[int]:
        """Take in a batch, and give the ids of the patients that it places."""
        mistakes = self._staging.mistakes
        given = [(note, side) for note, side in mistakes.map(self._side_of, notes) if side]
        ids = patient_ids(self._staging, (note.patient for note, _ in given))
        for note, side in given:
            claim = Claim(note.row, ids[note.patient], None, side)
            if (first := self.claims.setdefault(note.patient, claim)).split != side:
                cause = Message(
                    "placing.both_sides",
                    "{column} is {split}, but this patient is {other} in {place}. Put all of a "
                    "patient's notes on one side.",
                    column=note.row.heading("split"),
                    split=side,
                    other=first.split,
                    place=first.row.place.said(),
                )
                mistakes.add(note.row.error(cause))
        return list(ids.values())

    def _side_of(self, note: SuppliedNote) -> tuple[SuppliedNote, Split | None]:
        side: Split | None = note.row.choice("split", get_args(Split))
        if self._test_only and side == "train":
            raise note.row.error(
                "placing.not_test",
                "{column} is train, but the file is being imported as test only.",
                column=note.row.heading("split"),
            )
        return note, "test" if self._test_only else side

    def remarks(self, session: Session, moves: Moves) -> list[Message]:
        """Say what becomes of the placed patients, also of those that an earlier file placed."""
        sides = list(moves.placed.values())
        said = listing(
            (Message("placing.train", "Patients placed in training"), sides.count("train"))
        )
        if "test" in sides:
            said.append(
                Message(
                    "placing.test_only",
                    "Test-only patients: {count:,}. Neither the ranker nor the ICD-9 classifier "
                    "learns from them. Their phrases join the draw of the test set. Under Ranker, "
                    "“Elsewhere” gives their figures, and says how to get more.",
                    count=sides.count("test"),
                )
            )
        return said + who_moves(session, (move for move in moves.older if not move.by_lot))
