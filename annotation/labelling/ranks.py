"""The answers that a phrase needs, the rank that they give it, and what is a fair sample.

The rules take a phrase's values or its columns, so that files and queries follow the same ones.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, Protocol, get_args

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, and_, or_

from annotation.db.tables import Phrase, Study
from annotation.kinds import Split


class Said(Protocol):
    """An answer, in a study or in a file, by its topics' keys."""

    @property
    def ticks(self) -> Collection[str]: ...
    @property
    def asked(self) -> Collection[str]: ...


class Tally(NamedTuple):
    answers: NDArray[np.intp]
    """For each phrase, how many nurses answered."""
    asked: NDArray[np.int64]
    """Phrases × topics: how many of them were asked about the topic."""
    ticks: NDArray[np.int64]
    """Phrases × topics: how many ticked."""

    def ranked(self, panel: int) -> NDArray[np.bool_]:
        """Phrases × topics: where `ticks` is a rank."""
        return np.equal(self.asked, panel, dtype=np.bool_)

    def ranks(self, panel: int) -> list[NDArray[np.int64]]:
        """For each topic, the ranks of the phrases that have one."""
        return [ticks[has] for ticks, has in zip(self.ticks.T, self.ranked(panel).T, strict=True)]


def tally_rows(
    asked: NDArray[np.bool_], ticks: NDArray[np.bool_], starts: NDArray[np.intp]
) -> Tally:
    """From answers × topics, in which each phrase's rows begin at one of `starts`."""
    return Tally(
        np.diff(starts, append=len(ticks)),
        np.add.reduceat(asked, starts, axis=0, dtype=np.int64),
        np.add.reduceat(ticks, starts, axis=0, dtype=np.int64),
    )


def tally_phrases(phrases: Sequence[Collection[Said]], topics: Sequence[str]) -> Tally:
    """From each phrase's answers, of which it has one or more."""

    def marked(keys: list[Collection[str]]) -> NDArray[Any]:
        rows = [[topic in listed for topic in topics] for listed in keys]
        return np.array(rows, np.bool_).reshape(len(rows), len(topics))

    answers = [answer for given in phrases for answer in given]
    starts = np.cumsum([0, *map(len, phrases)])[:-1]
    return tally_rows(
        marked([a.asked for a in answers]), marked([a.ticks for a in answers]), starts
    )


def answers_wanted(study: Study, split: Split) -> int:
    """The present plan decides, so going back to `corpus` changes no phrase's row."""
    return 1 if (study.plan, split) == ("ranker", "train") else study.panel


def wants_answers(study: Study) -> ColumnElement[bool]:
    """Whether a phrase has fewer than that."""
    return or_(
        *(
            and_(Phrase.split == side, Phrase.answer_count.in_(range(answers_wanted(study, side))))
            for side in get_args(Split)
        )
    )


def is_unsteered(chosen: Any) -> Any:
    """Whether neither the ranker, the example words nor a lead had a say in asking about it."""
    return (chosen != "examples") & (chosen != "uncertainty") & (chosen != "lead")


def is_fair_test(split: Any, chosen: Any) -> Any:
    """Imported labels can put a phrase that a model chose on the test side, so both count."""
    return (split == "test") & is_unsteered(chosen)


IN_TEST_SET = and_(
    Phrase.opened_at.is_not(None), Phrase.use == "study", is_fair_test(Phrase.split, Phrase.chosen)
)
