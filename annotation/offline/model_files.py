"""Reading a model from its path."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from learners.errors import CommandError, WardrankError

Model = TypeVar("Model")


def read_model(path: Path, load: Callable[[bytes], Model]) -> Model:
    try:
        return load(path.read_bytes())
    except WardrankError as error:
        raise CommandError(f"{path}: {error}") from error
    except OSError as error:
        raise CommandError(f"{path}: cannot read it. {error.strerror}.") from error
