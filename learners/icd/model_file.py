"""The model file: a ZIP archive of one JSON document and NumPy arrays. Never a pickle."""

import io
import json
import zipfile
import zlib
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from learners.errors import WardrankError
from learners.icd.classifier import Classifier
from learners.icd.default import DefaultModel, Vocabulary
from learners.icd.documents import read_documents
from learners.icd.groups import GROUPS
from learners.icd.lexicon import Lexicon
from learners.icd.paper import PaperModel
from learners.icd.paragraphs import ParagraphVectors
from learners.icd.recipes import RECIPES
from learners.icd.scoring import Weights
from learners.icd.topics import Topics
from learners.icd.weighting import TermWeights
from learners.languages import LANGUAGES

FORMAT = "wardrank-icd"
VERSION = 1

_HEADER = "model.json"
# All that a file can ask to have built. Renaming one, or a field of one, changes the format.
_PARTS = {
    part.__name__: part
    for part in (
        *(Classifier, DefaultModel, Vocabulary, Lexicon, Weights),
        *(PaperModel, TermWeights, ParagraphVectors, Topics),
    )
}
# What zipfile, json, NumPy and torch raise between them on data that is not what they expect.
_UNREADABLE = (
    zipfile.BadZipFile,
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


def dump_classifier(classifier: Classifier) -> bytes:
    """The same classifier always gives the same bytes. They hold words from the notes."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        packed = _pack(classifier, "classifier", archive)
        header = {"format": FORMAT, "version": VERSION, "groups": GROUPS, "classifier": packed}
        # A bare ZipInfo carries a fixed date, where a name alone would get the present time.
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, allow_nan=False))
    return file.getvalue()


def load_classifier(data: bytes) -> Classifier:
    """Raises WardrankError for a file that is no model, is damaged or is too new."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            header = json.loads(archive.read(_HEADER))
            _check_header(header)
            classifier: Classifier = _unpack(header["classifier"], archive)
        _try_out(classifier)
    except WardrankError:
        raise
    except _UNREADABLE as error:
        raise WardrankError("The file is not a Wardrank ICD-9 model, or it is damaged.") from error
    return classifier


def _pack(value: Any, path: str, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, np.ndarray):
        with archive.open(zipfile.ZipInfo(f"{path}.npy"), "w") as member:
            np.save(member, np.ascontiguousarray(value), allow_pickle=False)
        return {"array": f"{path}.npy"}
    if is_dataclass(value):
        own = {field.name: getattr(value, field.name) for field in fields(value)}
        return {"part": type(value).__name__, **_pack(own, path, archive)}
    if isinstance(value, dict):
        return {key: _pack(item, f"{path}/{key}", archive) for key, item in value.items()}
    return value


def _unpack(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return tuple(value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        # Reading a member whole makes zipfile verify its checksum.
        array = np.load(io.BytesIO(archive.read(value["array"])), allow_pickle=False)
        if not np.isfinite(array).all():
            raise ValueError("An array is not finite.")
        return array
    own = {key: _unpack(item, archive) for key, item in value.items() if key != "part"}
    return _PARTS[value["part"]](**own) if "part" in value else own


def _check_header(header: dict[str, Any]) -> None:
    if header["format"] != FORMAT:
        raise WardrankError("The file is not a Wardrank ICD-9 model.")
    if header["version"] > VERSION:
        raise WardrankError(
            f"The model was written by a newer Wardrank: its format is version "
            f"{header['version']}, and this one reads version {VERSION}. Upgrade Wardrank."
        )
    own = header["classifier"]
    if own["recipe"] not in RECIPES or own["language"] not in LANGUAGES:
        raise WardrankError(
            "The model needs a recipe or a language that this Wardrank lacks. Upgrade Wardrank."
        )


def _try_out(classifier: Classifier) -> None:
    """One prediction multiplies the arrays together, and so fails if their shapes do not fit."""
    model = classifier.model
    if isinstance(model, DefaultModel):
        fits = len(model.vocabulary.idf) == len(model.vocabulary.words) + 1
    else:
        fits = model.features.transform([[len(model.terms) - 1]]).shape[0] == 1
    classifier.predict(read_documents([["trial"]], classifier.language, [classifier.recipe]))
    learnable = classifier.learnable
    if not (fits and learnable.dtype.kind == "b" and learnable.shape == (len(GROUPS),)):
        raise ValueError("The parts do not fit together.")
