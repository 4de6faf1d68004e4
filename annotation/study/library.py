"""The library of ward topics, and the guideline that a new study starts with."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import resources

from learners.languages import Language

DEFAULT_TOPICS = ("breathing", "circulation", "pain")


@dataclass(frozen=True)
class LibraryTopic:
    label: str
    description: str
    examples: tuple[str, ...]
    """A few words for the guideline."""
    vocabulary: tuple[str, ...]
    """For the ranker and the lead alone, since it would steer nurses' answers."""
    present_description: str
    """For a study in which it counts only what is present."""
    present_examples: tuple[str, ...]

    @property
    def words(self) -> list[str]:
        """All that the ranker starts from."""
        return list(dict.fromkeys(self.examples + self.vocabulary))


@dataclass(frozen=True)
class Library:
    guideline: str
    present_guideline: str
    """For a study in which some topic counts only what is present."""
    topics: Mapping[str, LibraryTopic]
    """By key."""


@cache
def read_library(language: Language) -> Library:
    file = resources.files("annotation").joinpath(f"study/defaults/{language}.toml")
    written = tomllib.loads(file.read_text("utf-8"))
    topics = {
        key: LibraryTopic(
            t["label"],
            t["description"],
            (*t["examples"],),
            (*t["vocabulary"],),
            t.get("present_description", t["description"]),
            tuple(word for word in t["examples"] if word not in t.get("absences", ())),
        )
        for key, t in written["topics"].items()
    }
    return Library(written["guideline"], written["present_guideline"], topics)


@cache
def library_texts(language: Language) -> frozenset[str]:
    """Give all the library's wording, which is nobody's writing and is never masked."""
    library = read_library(language)
    texts = (
        text
        for t in library.topics.values()
        for text in (t.label, t.description, t.present_description, *t.words)
    )
    return frozenset({"", library.guideline, library.present_guideline, *library.topics, *texts})
