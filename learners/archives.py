"""A model file is a ZIP archive of one JSON document and NumPy arrays. Never a pickle."""

import io
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from zipfile import BadZipFile, ZipFile, ZipInfo

import numpy as np
from numpy.typing import NDArray

from learners.errors import CommandError, WardrankError

HEADER = "model.json"
# What zipfile, json, NumPy and torch raise between them on data that is not what they expect.
_UNREADABLE = (
    BadZipFile,
    zlib.error,
    AssertionError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


def write_header(archive: ZipFile, header: dict[str, Any]) -> None:
    # A bare ZipInfo carries a fixed date, where a name alone would get the present time.
    archive.writestr(ZipInfo(HEADER), json.dumps(header, allow_nan=False))


def write_array(archive: ZipFile, name: str, array: NDArray[Any]) -> None:
    with archive.open(ZipInfo(name), "w") as member:
        np.save(member, np.ascontiguousarray(array), allow_pickle=False)


def read_array(archive: ZipFile, name: str) -> NDArray[Any]:
    # Reading a member whole makes zipfile verify its checksum.
    array: NDArray[Any] = np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
    return array


@contextmanager
def open_model(
    data: bytes, kind: str, format: str, version: int
) -> Iterator[tuple[dict[str, Any], ZipFile]]:
    """The header and the archive. Whatever fails while they are read counts as damage."""
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            header = json.loads(archive.read(HEADER))
            if header["format"] != format:
                raise CommandError(f"The file is not a Wardrank {kind} model.")
            if header["version"] > version:
                raise CommandError(
                    f"The model was written by a newer Wardrank: its format is version "
                    f"{header['version']}, and this one reads version {version}. Upgrade Wardrank."
                )
            yield header, archive
    except WardrankError:
        raise
    except _UNREADABLE as error:
        message = f"The file is not a Wardrank {kind} model, or it is damaged."
        raise CommandError(message) from error
