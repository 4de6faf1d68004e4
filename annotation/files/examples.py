"""Example words for a ranker that is trained on files."""

import tomllib
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

from annotation.files.headers import Columns, column_name
from annotation.files.reading import open_table
from learners.errors import WardrankError
from learners.languages import Language

DEFAULT_EXAMPLES = "default"


def read_examples(source: str, language: Language, topics: Sequence[str]) -> dict[str, list[str]]:
    """By topic: a new study's words, or those of a table with the columns topic and word."""
    words: dict[str, list[str]] = {}
    if source == DEFAULT_EXAMPLES:
        text = (
            resources.files("annotation").joinpath(f"defaults/{language}.toml").read_text("utf-8")
        )
        words = {key: topic["examples"] for key, topic in tomllib.loads(text)["topics"].items()}
    else:
        with open_table(Path(source), Columns(["topic", "word"], [])) as table:
            for row in table.rows:
                if not (row.word("topic") and row.word("word")):
                    raise row.error("give both a topic and a word.")
                words.setdefault(column_name(row.word("topic")), []).append(row.word("word"))
    if not (own := {topic: words[topic] for topic in topics if topic in words}):
        raise WardrankError(
            f"{source}: there are no example words for any of the topics ({', '.join(topics)})."
        )
    return own
