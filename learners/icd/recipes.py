"""The recipes' names, and what a training run may be told."""

from dataclasses import dataclass
from typing import Literal

from learners.errors import WardrankError
from learners.languages import Language

DEFAULT = "default"
FEATURES = ("tags", "doc2vec", "lda")
NETWORKS = ("mlp", "lstm", "cnn")
PAPER_RECIPES = tuple(f"{features}-{network}" for features in FEATURES for network in NETWORKS)
RECIPES = (DEFAULT, *PAPER_RECIPES)

PAPER_TOPIC_COUNTS = (2, 100, 200, 300, 400, 500)

DeviceChoice = Literal["auto", "cpu", "cuda"]


@dataclass(frozen=True)
class Settings:
    language: Language
    seed: int = 0
    topic_counts: tuple[int, ...] = (100,)
    """LDA's number of topics. Among several, NPMI coherence chooses."""


def check_recipe(recipe: str) -> None:
    if recipe not in RECIPES:
        raise WardrankError(f"There is no recipe '{recipe}'. Choose from {', '.join(RECIPES)}.")
