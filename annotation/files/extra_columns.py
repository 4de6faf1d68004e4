"""The extra columns of a note file that its owner chooses to keep, such as the ward."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from annotation import limits
from annotation.files.formats.headers import column_name
from annotation.files.formats.remarks import tallies
from annotation.files.formats.rows import Row
from annotation.files.formats.source import Source
from annotation.files.label_columns import RESERVED_COLUMNS
from annotation.files.preparing import Guesser
from annotation.privacy.doubts import Doubting
from annotation.privacy.guesses import hide_guesses, word_key
from annotation.privacy.lexicon import words
from annotation.privacy.masking import mask
from annotation.privacy.pseudonyms import plain_id
from learners.messages import Message, joined, verbatim
from learners.splitting.characters import MASK

EVERY_COLUMN = "*"
"""In `Source.keep`, stands for all the columns that can be kept."""

# Kept columns stand beside these in the tables that are written.
_OURS = frozenset(
    {*RESERVED_COLUMNS, "written_at", "note_line", "plan", "denied", "heading", "before", "after"}
)
_PER_TOPIC = ("_rank", "_ruling", "_score")
SHORTEST_TELLING_ID = 4
"""A shorter id may equal a room's number by chance."""

_LONG_NUMBER = re.compile(r"(?<!\d)(?<!\d[.,])\d{5,}")
_NUMBERING = re.compile(r"(?:_(?:id|code|no|number|\d+)|_?(?:tunnus|numero|nro))+$")
_OF_A_PERSON = re.compile(
    r"(?:names?|nimi|nimet|author|writer|user|login|signature|initials|staff|provider|contact|_by"
    r"|kirjaaja|kirjoittaja|käyttäjä|tekijä|hoitaja|lääkäri|omainen|henkilö|allekirjoitus)$"
)
_NAME_OF_A_THING = re.compile(
    r"(?:ward|unit|department|dept|hospital|clinic|site|room|shift|drug|osasto|yksik|sairaala"
    r"|vuoro|lääke|lääkkee)[^_]*?_?(?:name|nimi)"
)


def can_be_kept(heading: str) -> bool:
    return (name := column_name(heading)) not in _OURS and not name.endswith(_PER_TOPIC)


def kept_columns(source: Source, found: Sequence[str]) -> list[str]:
    """Choose the columns to keep, among those that the file's rows have."""
    extra = list(filter(can_be_kept, found))
    if EVERY_COLUMN in source.keep:
        return extra
    names = list(dict.fromkeys(map(column_name, source.keep)))
    for name in names:
        if name not in extra:
            cause = (
                Message(
                    "kept.our_name",
                    "cannot keep '{name}': Wardrank uses that name itself.",
                    name=name,
                )
                if name in found
                else Message(
                    "kept.no_such_column",
                    "cannot keep '{name}': no extra column is called so.",
                    name=name,
                )
            )
            others = (
                Message(
                    "kept.offered",
                    "These can be kept: {columns}.",
                    columns=mask(", ".join(extra))[0],
                )
                if extra
                else Message("kept.none_offered", "The file has none that can be kept.")
            )
            raise source.error(joined([cause, others]))
    if len(names) > limits.KEPT_COLUMNS:
        raise source.error(
            "kept.too_many", "keep at most {limit} columns.", limit=limits.KEPT_COLUMNS
        )
    return names


def kept_cells(
    row: Row, columns: Sequence[str], names: Sequence[str]
) -> tuple[dict[str, str], Counter[str]]:
    """Give the row's value in each column, masked and on one line, and count what was masked."""
    cells, masked = {}, Counter[str]()
    # A copy of an id would undo its pseudonym.
    ids = {row.word(column).casefold() for column in ("patient_id", "note_id")}
    for column in columns:
        value = " ".join(row.value(column).split())
        if len(value) >= SHORTEST_TELLING_ID and value.casefold() in ids:
            cells[column] = MASK * len(value)
            masked["ids in kept columns"] += 1
        else:
            cells[column], counts = mask(value, names)
            masked += counts
    return cells, masked


class CellHiding:
    """Hides the guesses and doubtful words in kept values that go to a file.

    A value is read as text that follows its heading. It has no sentence to show what a long
    number is, so that is hidden too, and so is all of a column that names people.
    """

    def __init__(self, guess: Guesser, patients: Iterable[str], as_is: Iterable[str]) -> None:
        """The columns in `as_is` lose only what is certain."""
        self._guess, self._as_is = guess, set(map(column_name, as_is))
        self._ids = {plain_id(key) for key in patients if len(key) >= SHORTEST_TELLING_ID}
        self._changed = Counter[str]()
        self._remembered = lru_cache(maxsize=10_000)(self._hidden)
        self._named = lru_cache(maxsize=10_000)(self._names)

    def names_in(self, cells: Mapping[str, str]) -> set[str]:
        """Give the keys of the names in a note's values."""
        return {name for cell in cells.items() for name in self._named(*cell)}

    def hide(self, cells: Mapping[str, str], doubting: Doubting) -> dict[str, str]:
        hidden = {column: self._remembered(column, cells[column], doubting) for column in cells}
        self._changed.update(column for column in cells if hidden[column] != cells[column])
        return hidden

    def remarks(self) -> list[Message]:
        said = verbatim(
            "Kept values that seem to identify someone, and are hidden: "
            f"{', '.join(tallies(self._changed.items()))}. If a column identifies nobody, keep it "
            "with --keep-as-is, or in Python with keep_as_is."
        )
        return [said] if self._changed else []

    def _names(self, column: str, value: str) -> list[str]:
        if column in self._as_is:
            return []
        if _names_people(column):
            return [word_key(word) for word in re.findall(r"[^\W\d_]+", value)]
        return [place.word for place in self._guess(_headed(column, value)) if place.kind == "name"]

    def _hidden(self, column: str, value: str, doubting: Doubting) -> str:
        if column in self._as_is:
            return value
        if _names_people(column) or plain_id(value) in self._ids:
            return MASK * len(value)
        text = _headed(column, value)
        text = doubting.hide(hide_guesses(text, self._guess(text)))
        return _LONG_NUMBER.sub(lambda number: MASK * len(number[0]), text[len(column) + 2 :])


def _headed(column: str, value: str) -> str:
    # "Ward name:" would read as the field of a person's name. Offsets must hold.
    heading = "-" * len(column) if _NAME_OF_A_THING.fullmatch(column) else column.replace("_", " ")
    return f"{heading}: {value}"


def _names_people(column: str) -> bool:
    subject = _NUMBERING.sub("", column)
    last = subject.rpartition("_")[2]
    is_personal = _OF_A_PERSON.search(subject) or last in words("roles") or last in words("titles")
    return bool(is_personal) and not _NAME_OF_A_THING.fullmatch(subject)
