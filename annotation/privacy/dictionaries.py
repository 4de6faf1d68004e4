"""simplemma's dictionaries, which give each form of a word its lemma.

Indexing the Finnish one takes seconds, so the index is kept in the user's cache folder. It is made
from the library's data alone, and holds nothing of any note.
"""

import pickle
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from platformdirs import user_cache_path

from learners.languages import Language


@cache
def dictionary(language: Language) -> Mapping[str, str]:
    """Where the cache cannot be read or written, it is only slower to load."""
    import simplemma
    from simplemma.strategies.dictionaries import StreamDictionaryFactory

    path = user_cache_path("wardrank") / f"simplemma-{simplemma.__version__}-{language}.index"
    with suppress(Exception), path.open("rb") as file:
        indexed: Mapping[str, str] = _IndexReader(file).load()
        return indexed
    # The default factory would hold Finnish in 400 MB.
    indexed = StreamDictionaryFactory().get_dictionary(language)
    with suppress(OSError):
        _keep(indexed, path)
    return indexed


class _IndexReader(pickle.Unpickler):
    """Makes only the library's mapping, so that the file cannot run code."""

    def find_class(self, module: str, name: str) -> Any:
        from simplemma.strategies.dictionaries.stream_dictionary_factory import StreamMap

        if (module, name) != (StreamMap.__module__, StreamMap.__name__):
            raise pickle.UnpicklingError(name)
        return StreamMap


def _keep(indexed: Mapping[str, str], path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(pickle.dumps(indexed))
        draft.replace(path)
