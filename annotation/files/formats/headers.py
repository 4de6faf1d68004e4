"""Finding a table's header, and which of its headings are our columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from annotation.files.formats.source import storable
from annotation.privacy.masking import mask
from learners.errors import WardrankError

LONGEST_HEADING = 100


class MissingColumns(WardrankError):
    """The file may have them under other headings, which its owner can name."""

    def __init__(self, message: str, headings: list[str], needed: list[str]) -> None:
        super().__init__(message)
        self.headings = headings
        self.needed = needed
        """Our columns that were not found."""


@dataclass(frozen=True)
class Columns:
    required: Sequence[str]
    optional: Sequence[str] = ()
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Other headings that mean a column, where the file has none by its own name."""
    mapped: Mapping[str, str] = field(default_factory=dict)
    one_of: Sequence[str] = ()
    """A file needs one or more of these."""

    @property
    def known(self) -> tuple[str, ...]:
        return (*self.required, *self.one_of, *self.optional)

    def missing(self, found: Collection[str]) -> list[str]:
        some = () if any(column in found for column in self.one_of) else self.one_of
        return [column for column in (*self.required, *some) if column not in found]

    def positions(self, place: str, headings: Sequence[str]) -> dict[str, int]:
        """Where each column stands. Those that are not ours come under their own names."""
        ours = self.find(headings)
        if missing := [
            c for c in dict.fromkeys([*self.missing(ours), *self.mapped]) if c not in ours
        ]:
            called = " or ".join(self.mapped.get(column, column) for column in missing)
            some = f", and one or more of {', '.join(self.one_of)}" if self.one_of else ""
            raise MissingColumns(
                f"{place}: there is no column called {called}. The file needs the columns "
                f"{', '.join(self.required)}{some}.",
                # In a file with no header, these cells are a note.
                [mask(h.strip())[0] for h in headings if 0 < len(h.strip()) <= LONGEST_HEADING],
                missing,
            )
        taken = {index for found in ours.values() for index in found}
        others = [
            (name, index)
            for index, name in enumerate(map(column_name, headings))
            if name and index not in taken and name not in self.known
        ]
        for column, found in ours.items():
            if len(found) > 1:
                raise WardrankError(f"{place}: there are {len(found)} columns called {column}.")
        pairs = [*((column, found[0]) for column, found in ours.items()), *others]
        # A repeated column that is not ours may be a topic, so its copies stay apart.
        seen: Counter[str] = Counter()
        positions = {}
        for name, index in sorted(pairs, key=lambda pair: pair[1]):
            seen[name] += 1
            positions[name if seen[name] == 1 else f"{name}_{seen[name]}"] = index
        return positions

    def find(self, headings: Sequence[str]) -> dict[str, list[int]]:
        """`Patient ID` and `patientId` both name `patient_id`."""
        names = [column_name(h) if len(h) <= LONGEST_HEADING else "" for h in headings]
        # A heading that the user has mapped to one column is no other by its name.
        given = {column_name(heading) for heading in self.mapped.values()}
        free = ["" if name in given or name in self.known else name for name in names]
        ours = {}
        for column in self.known:
            if column in self.mapped:
                found = _indices(names, column_name(self.mapped[column]))
            else:
                found = _indices(names, column) if column not in given else []
                for alias in (column, *self.aliases.get(column, ())):
                    found = found or _indices(map(_squeezed, free), _squeezed(column_name(alias)))
            if found:
                ours[column] = found
        return ours

    def best_header(
        self, rows: Sequence[Sequence[str]], named: int | None = None
    ) -> tuple[tuple[int, ...], int]:
        """How badly the likeliest header among a file's first rows fits, and its index.

        Where no row names our columns, it is the first that is wide enough, and as wide as the
        row below it.
        """

        def misfit(index: int) -> tuple[int, ...]:
            row, below = rows[index], next(filter(None, rows[index + 1 :]), rows[index])
            found = self.find(row)
            filled = sum(bool(cell.strip()) for cell in row)
            return (
                len(self.missing(found)),
                max(0, len(self.required) + bool(self.one_of) - filled),
                len(row) != len(below),
            )

        best: tuple[tuple[int, ...], int] = ((len(self.known) + 1,), 0)
        for index in range(len(rows))[named - 1 : named] if named else range(len(rows)):
            best = min(best, (misfit(index), index))
            if not best[0][0]:
                break
        return best


def column_name(heading: str) -> str:
    words = unicodedata.normalize("NFC", storable(heading)).lower().replace("\ufeff", "")
    return re.sub(r"[\s-]+", "_", words.strip())


def repeats_header(cells: Sequence[str], headings: Sequence[str]) -> bool:
    """Files that were joined end to end, and printed reports, repeat their header."""
    return all(
        len(cell) <= LONGEST_HEADING
        and _squeezed(column_name(cell).strip('"')) == _squeezed(column_name(heading))
        for cell, heading in zip(cells, headings, strict=False)
    )


def _squeezed(name: str) -> str:
    return name.replace("_", "")


def _indices(names: Iterable[str], wanted: str) -> list[int]:
    return [index for index, name in enumerate(names) if name and name == wanted]
