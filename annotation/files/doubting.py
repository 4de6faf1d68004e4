"""What a file's doubtful words depend on: its names, and the words that its owner lets go."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from os import PathLike
from pathlib import Path

from annotation.batches import batches
from annotation.cores import on_cores
from annotation.files.formats.headers import Columns
from annotation.files.formats.reading import open_table
from annotation.files.formats.source import Source
from annotation.files.preparing import Guesser
from annotation.privacy.guesses import word_key

Spans = list[tuple[int, int]]
LetGo = frozenset[str] | None
"""The `word_key` of each word. None lets every doubtful word go, for a model that learned so."""

WORD_COLUMNS: dict[str, type] = {"word": str, "kind": str, "places": int}
NOTES_AT_ONCE, CHARACTERS_AT_ONCE = 2000, 1_000_000
"""About how much one process is given at a time."""
_TABLES = (".csv", ".tsv", ".jsonl", ".xlsx", ".parquet")


def read_let_go(given: Iterable[str | PathLike[str] | Source]) -> frozenset[str]:
    """Give the keys of these words, and of those in the column `word` of these tables."""
    words = []
    for one in given:
        if isinstance(one, str) and not one.lower().endswith(_TABLES):
            words.append(one)
            continue
        source = one if isinstance(one, Source) else Path(one).expanduser()
        with open_table(source, Columns(["word"], ["kind", "places"])) as table:
            words += [row.word("word") for row in table.rows]
    return frozenset(map(word_key, words))


def seen_by(learned: Iterable[str] | None, let_go: frozenset[str]) -> LetGo:
    """Give the doubtful words that a model scores: those that were let go for it, or are now."""
    return None if learned is None else let_go.union(learned)


def guess_all(
    texts: Iterable[str], guess: Guesser, names: set[str], workers: int | None = None
) -> Iterator[Spans]:
    """Give the places of each text's guesses, and add the names among them to `names`."""
    some = batches(texts, len, NOTES_AT_ONCE, CHARACTERS_AT_ONCE)
    with closing(on_cores(partial(_guess, guess), some, workers)) as guessed:
        for spans, named in guessed:
            names |= named
            yield from spans


def _guess(guess: Guesser, texts: list[str]) -> tuple[list[Spans], set[str]]:
    found = list(map(guess, texts))
    names = {place.word for places in found for place in places if place.kind == "name"}
    return [[(place.start, place.end) for place in places] for places in found], names
