"""A released snapshot's tables and models."""

import hashlib
import io
import re
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow
from pyarrow import parquet

from annotation.offline.examples import EXAMPLE_COLUMNS
from learners import ranking
from learners.errors import CommandError
from learners.languages import LANGUAGES, Language
from wardrank.ranker import Ranker
from wardrank.tables import Place, frame_of, path_of

if TYPE_CHECKING:
    from wardrank.classifier import Classifier

_SUMS = "SHA256SUMS"


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Get one from `open_snapshot`. Each part is read, and checked, when it is first used."""

    path: Path

    @cached_property
    def card(self) -> str:
        """The data card, in Markdown."""
        return self._read("README.md").decode()

    @property
    def language(self) -> Language:
        return next(code for code in LANGUAGES if f"\nlanguage: {code}\n" in self.card)

    @property
    def topics(self) -> tuple[str, ...]:
        ruled = (re.fullmatch(r"(.+)_ruling", str(name)) for name in self.phrases.columns)
        return tuple(found[1] for found in ruled if found)

    @cached_property
    def phrases(self) -> pd.DataFrame:
        """Each answered phrase, with its context, its split and its ranks."""
        return self._table("phrases")

    @cached_property
    def labels(self) -> pd.DataFrame:
        """Each annotator's answer to each phrase. A gap was not asked about, and is not a 0."""
        return self._table("labels")

    @cached_property
    def checks(self) -> pd.DataFrame:
        """Each annotator's check of a whole note. Raises WardrankError where there are none."""
        return self._table("checks")

    @cached_property
    def notes(self) -> pd.DataFrame:
        return self._table("notes")

    @cached_property
    def diagnoses(self) -> pd.DataFrame:
        return self._table("diagnoses")

    @cached_property
    def vocabulary(self) -> pd.DataFrame:
        """The words that the ranker started from. Empty in a snapshot of version 0.1.0."""
        if "vocabulary.parquet" not in self._sums:
            return frame_of(dict.fromkeys(EXAMPLE_COLUMNS, str), [])
        return self._table("vocabulary")

    @cached_property
    def ranker(self) -> Ranker:
        """Raises WardrankError where the snapshot has none."""
        return Ranker(ranking.load_ranker(self._read("ranker.model")))

    @cached_property
    def classifier(self) -> "Classifier":
        """Raises WardrankError where the snapshot has none."""
        from learners.icd.model_file import load_classifier
        from wardrank.classifier import Classifier

        return Classifier(load_classifier(self._read("icd.model")))

    @cached_property
    def _sums(self) -> dict[str, str]:
        lines = (line.partition("  ") for line in self._bytes(_SUMS).decode().splitlines())
        return {name: checksum for checksum, _, name in lines}

    def _table(self, name: str) -> pd.DataFrame:
        table = parquet.read_table(io.BytesIO(self._read(f"{name}.parquet")))  # type: ignore[no-untyped-call]
        # A rank that is missing must not turn the others into floats.
        frame: pd.DataFrame = table.to_pandas(types_mapper={pyarrow.int64(): pd.Int64Dtype()}.get)
        return frame

    def _read(self, name: str) -> bytes:
        if name not in self._sums:
            raise CommandError(f"{self.path}: the snapshot has no {name}. Its card says why.")
        data = self._bytes(name)
        if hashlib.sha256(data).hexdigest() != self._sums[name]:
            raise CommandError(f"{self.path}: {name} has changed since it was released.")
        return data

    def _bytes(self, name: str) -> bytes:
        try:
            if self.path.is_dir():
                # Unpacking often leaves the snapshot's folder inside another of the same name.
                (sums,) = list(self.path.glob(_SUMS)) or self.path.glob(f"*/{_SUMS}")
                return (sums.parent / name).read_bytes()
            with zipfile.ZipFile(self.path) as archive:
                (member,) = (n for n in archive.namelist() if n.rpartition("/")[2] == _SUMS)
                return archive.read(member.removesuffix(_SUMS) + name)
        except OSError as error:
            where = error.filename or self.path
            raise CommandError(f"{where}: cannot read it. {error.strerror}.") from error
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError) as error:
            raise CommandError(f"{self.path}: this is no snapshot, or it is damaged.") from error


def open_snapshot(path: Place) -> Snapshot:
    """From its zip file, or from the folder into which that was unpacked."""
    snapshot = Snapshot(path_of(path))
    snapshot.card  # noqa: B018 (a wrong path fails here, and not at the first table)
    return snapshot
