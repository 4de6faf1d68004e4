"""Finding the ids of forgotten patients too, of which a study has only keyed hashes."""

import re
from collections.abc import Iterable, Iterator

from annotation.privacy.own_ids import OwnIds
from annotation.privacy.pseudonyms import lookalike_hash_under

_PART = re.compile(r"[^\W_]+")
_JOINED = re.compile(r"[^\W_]+(?:[-_./:][^\W_]+)*")
_MOST_REMEMBERED = 100_000


class WithForgotten(OwnIds):
    """A forgotten id is found as it was written in its file, in any case."""

    def __init__(self, ids: Iterable[str], secret: str, hashes: Iterable[str]) -> None:
        super().__init__(ids)
        self._secret, self._hashes = secret, frozenset(hashes)
        self._harmless: set[str] = set()

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        yield from super().find(text)
        chunks = set(text.split()) - self._harmless
        named = {chunk: self._ids_in(chunk) for chunk in chunks}
        if len(self._harmless) < _MOST_REMEMBERED:
            self._harmless.update(chunk for chunk, ids in named.items() if not ids)
        if hers := {key for ids in named.values() for key in ids}:
            yield from OwnIds(hers).find(text)

    def _ids_in(self, chunk: str) -> list[str]:
        words = {*_PART.findall(chunk), *_JOINED.findall(chunk)}
        return [w for w in words if lookalike_hash_under(self._secret, w) in self._hashes]
