"""The model file: a ZIP archive of one JSON document and NumPy arrays. Never a pickle."""

import io
import json
import zipfile
import zlib
from typing import Any

import numpy as np

from learners.errors import WardrankError
from learners.languages import LANGUAGES
from learners.ranking.features import ROLES
from learners.ranking.passages import TOP_RANK
from learners.ranking.ranker import Ranker
from learners.ranking.recipes import RECIPES

FORMAT = "wardrank-ranker"
VERSION = 1

_HEADER = "model.json"
_ARRAYS = ("counts", "coefficients", "encoded", "probe", "intercepts", "lambdas", "thresholds")
# What zipfile, json and NumPy raise between them on bytes that are not what they expect.
_UNREADABLE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


def dump_ranker(ranker: Ranker) -> bytes:
    """The same ranker always gives the same bytes. They hold words from the training phrases."""
    header = {
        "format": FORMAT,
        "version": VERSION,
        "recipe": ranker.recipe,
        "language": ranker.language,
        "topics": ranker.topics,
        "encoder": ranker.encoder,
        "in_context": ranker.in_context,
        "phrases": ranker.phrases,
        "words": ranker.words,
    }
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        # A bare ZipInfo carries a fixed date, where a name alone would get the present time.
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, allow_nan=False))
        for name in _ARRAYS:
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.save(member, np.ascontiguousarray(getattr(ranker, name), dtype="<f8"))
    return file.getvalue()


def load_ranker(data: bytes) -> Ranker:
    """Raises WardrankError for a file that is no model, is damaged or is too new."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            header = json.loads(archive.read(_HEADER))
            _check_header(header)
            arrays = {
                # Reading a member whole makes zipfile verify its checksum.
                name: np.load(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)
                for name in _ARRAYS
            }
        ranker = Ranker(
            topics=tuple(header["topics"]),
            language=header["language"],
            recipe=header["recipe"],
            encoder=header["encoder"],
            in_context=bool(header["in_context"]),
            phrases=header["phrases"],
            words=tuple(header["words"]),
            **arrays,
        )
        if not _is_consistent(ranker):
            raise WardrankError("The model file is damaged: its parts do not fit together.")
    except WardrankError:
        raise
    except _UNREADABLE as error:
        raise WardrankError(
            "The file is not a Wardrank ranking model, or it is damaged."
        ) from error
    return ranker


def _check_header(header: dict[str, Any]) -> None:
    if header["format"] != FORMAT:
        raise WardrankError("The file is not a Wardrank ranking model.")
    if header["version"] > VERSION:
        raise WardrankError(
            f"The model was written by a newer Wardrank: its format is version "
            f"{header['version']}, and this one reads version {VERSION}. Upgrade Wardrank."
        )
    if header["recipe"] not in RECIPES or header["language"] not in LANGUAGES:
        raise WardrankError(
            f"The model needs the recipe '{header['recipe']}' in the language "
            f"'{header['language']}', which this Wardrank does not have. Upgrade Wardrank."
        )


def _is_consistent(ranker: Ranker) -> bool:
    topics, words, width = len(ranker.topics), len(ranker.words), len(ranker.probe)
    finite = [getattr(ranker, name) for name in _ARRAYS if name != "thresholds"]
    encodes = RECIPES[ranker.recipe].encoding > 0
    return bool(
        all(isinstance(name, str) for name in ranker.topics + ranker.words)
        and (isinstance(ranker.encoder, str) if encodes else ranker.encoder is None)
        and (width > 0) == encodes
        and isinstance(ranker.phrases, int)
        and 0 <= ranker.phrases < 2**53
        and len(set(ranker.words)) == words
        and len(set(ranker.topics)) == topics > 0
        and ranker.counts.shape == (words,)
        and ranker.coefficients.shape == (words, ROLES, topics)
        and ranker.probe.shape == (width,)
        and ranker.encoded.shape == (width, topics)
        and ranker.intercepts.shape == ranker.lambdas.shape == (topics,)
        and ranker.thresholds.shape == (topics, TOP_RANK)
        and all(np.isfinite(array).all() for array in finite)
        and (ranker.counts >= 0).all()
        and (ranker.lambdas > 0).all()
        and (ranker.thresholds[:, :-1] <= ranker.thresholds[:, 1:]).all()
    )
