"""The ranker's model file."""

import io
from typing import Any
from zipfile import ZipFile

import numpy as np

from learners.archives import open_model, read_array, write_array, write_header
from learners.errors import CommandError
from learners.languages import LANGUAGES
from learners.ranking.inputs import TOP_RANK
from learners.ranking.model.features import BELLS, NEAR_ROLES, ROLES, Context
from learners.ranking.model.ranker import Ranker
from learners.ranking.model.recipes import RECIPES

FORMAT = "wardrank-ranker"
VERSION = 4

_FIRST_ARRAYS = (
    "counts",
    "coefficients",
    "encoded",
    "probe",
    "intercepts",
    "lambdas",
    "thresholds",
)
_ARRAYS = (*_FIRST_ARRAYS, "placed", "matched")


def dump_ranker(ranker: Ranker) -> bytes:
    """Serialise a ranker, always to the same bytes. They hold words from the training phrases."""
    header = {
        "format": FORMAT,
        "version": VERSION,
        "recipe": ranker.recipe,
        "language": ranker.language,
        "topics": ranker.topics,
        "present": ranker.present,
        "encoder": ranker.encoder,
        "vocabulary_alone": ranker.vocabulary_alone,
        "in_context": ranker.in_context,
        "phrases": ranker.phrases,
        "counted": ranker.counted,
        "context": ranker.context._asdict(),
        "examples": ranker.examples,
        "words": ranker.words,
        "let_go": ranker.let_go,
        "untrained": ranker.untrained,
        "usual_unknown": ranker.usual_unknown,
    }
    file = io.BytesIO()
    with ZipFile(file, "w") as archive:
        write_header(archive, header)
        for name in _ARRAYS:
            write_array(archive, f"{name}.npy", np.asarray(getattr(ranker, name), dtype="<f8"))
    return file.getvalue()


def load_ranker(data: bytes) -> Ranker:
    """Raises WardrankError for a file that is no model, is damaged or is too new."""
    with open_model(data, "ranking", FORMAT, VERSION) as (header, archive):
        if header["recipe"] not in RECIPES or header["language"] not in LANGUAGES:
            raise CommandError(
                f"The model needs the recipe '{header['recipe']}' in the language "
                f"'{header['language']}', which this Wardrank does not have. Upgrade Wardrank."
            )
        names = _ARRAYS if header["version"] > 1 else _FIRST_ARRAYS
        arrays = {name: read_array(archive, f"{name}.npy") for name in names}
        if header["version"] <= 1:
            _upgrade(header, arrays)
        ranker = Ranker(
            topics=tuple(header["topics"]),
            language=header["language"],
            recipe=header["recipe"],
            encoder=header["encoder"],
            vocabulary_alone=tuple(header["vocabulary_alone"]),
            in_context=bool(header["in_context"]),
            phrases=header["phrases"],
            counted=header["counted"],
            context=Context(**{name: float(c) for name, c in header["context"].items()}),
            examples=tuple(map(tuple, header["examples"])),
            words=tuple(header["words"]),
            let_go=None if header.get("let_go") is None else tuple(header["let_go"]),
            untrained=tuple(header.get("untrained", ())),
            usual_unknown=header.get("usual_unknown"),
            present=tuple(header["present"]) if header["version"] > 3 else (),
            **arrays,
        )
        if not _is_consistent(ranker):
            raise CommandError("The model file is damaged: its parts do not fit together.")
    return ranker


def _upgrade(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    """Version 1 had no wider context, and its example words were all in its coefficients."""
    topics = len(header["topics"])
    header |= {"vocabulary_alone": [], "context": {}, "examples": [[]] * topics}
    header["counted"] = header["phrases"]
    arrays |= {"placed": np.zeros((BELLS, topics)), "matched": np.zeros(topics)}
    arrays["coefficients"] = np.pad(
        arrays["coefficients"], ((0, 0), (0, ROLES - NEAR_ROLES), (0, 0))
    )


def _is_consistent(ranker: Ranker) -> bool:
    topics, words, width = len(ranker.topics), len(ranker.words), len(ranker.probe)
    finite = [getattr(ranker, name) for name in _ARRAYS if name != "thresholds"]
    encodes = RECIPES[ranker.recipe].encoding > 0
    return bool(
        all(isinstance(name, str) for name in ranker.topics + ranker.words + (ranker.let_go or ()))
        and (isinstance(ranker.encoder, str) if encodes else ranker.encoder is None)
        and {*ranker.vocabulary_alone, *ranker.untrained, *ranker.present} <= set(ranker.topics)
        and 0 <= (ranker.usual_unknown or 0) <= 1
        and (width > 0) == encodes
        and all(isinstance(n, int) and 0 <= n < 2**53 for n in (ranker.phrases, ranker.counted))
        and len(ranker.examples) == topics
        and all(isinstance(word, str) for listed in ranker.examples for word in listed)
        and ranker.placed.shape == (BELLS, topics)
        and len(set(ranker.words)) == words
        and len(set(ranker.topics)) == topics > 0
        and ranker.counts.shape == (words,)
        and ranker.coefficients.shape == (words, ROLES, topics)
        and ranker.probe.shape == (width,)
        and ranker.encoded.shape == (width, topics)
        and ranker.intercepts.shape == ranker.lambdas.shape == ranker.matched.shape == (topics,)
        and ranker.thresholds.shape == (topics, TOP_RANK)
        and all(np.isfinite(array).all() for array in finite)
        and (ranker.counts >= 0).all()
        and (ranker.lambdas > 0).all()
        and (ranker.thresholds[:, :-1] <= ranker.thresholds[:, 1:]).all()
    )
