"""What nurses read, in each language."""

import tomllib
from functools import cache
from importlib import resources
from typing import Any

from learners.languages import Language


@cache
def words(language: Language) -> dict[str, Any]:
    return tomllib.loads(resources.files(__name__).joinpath(f"{language}.toml").read_text("utf-8"))
