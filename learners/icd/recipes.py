"""The recipes' names, and what a training run may be told."""

from dataclasses import dataclass

from learners.errors import CommandError
from learners.languages import Language

DEFAULT = "default"
FEATURES = ("tags", "doc2vec", "lda")
NETWORKS = ("mlp", "lstm", "cnn")
PAPER_RECIPES = tuple(f"{features}-{network}" for features in FEATURES for network in NETWORKS)
RECIPES = (DEFAULT, *PAPER_RECIPES)

PAPER_TOPIC_COUNTS = (2, 100, 200, 300, 400, 500)


@dataclass(frozen=True)
class Settings:
    language: Language
    seed: int = 0
    topic_counts: tuple[int, ...] = (100,)
    """LDA's number of topics. Among several, NPMI coherence chooses."""
    first_hours: float | None = None
    """Only the notes of each patient's first hours are read."""

    def __post_init__(self) -> None:
        check_hours(self.first_hours)
        if not 0 <= self.seed < 2**32:
            raise CommandError(f"A seed is a number from 0 to {2**32 - 1}.")


def check_hours(hours: float | None) -> None:
    if hours is not None and not 0 < hours < float("inf"):
        raise CommandError("The first hours must be a number above 0, such as 24.")


def check_recipe(recipe: str) -> None:
    if recipe not in RECIPES:
        raise CommandError(f"There is no recipe '{recipe}'. Choose from {', '.join(RECIPES)}.")
