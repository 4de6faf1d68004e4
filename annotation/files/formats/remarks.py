"""The short remarks that say what came of a file."""

from collections.abc import Iterable, Sequence

from learners.messages import Message


def listing(*remarks: tuple[Message, int | Sequence[str]]) -> list[Message]:
    """A sentence for each label that has a count above 0, or any names."""
    return [
        Message("remark.count", "{label}: {count:,}.", label=label, count=found)
        if isinstance(found, int)
        else Message("remark.names", "{label}: {names}.", label=label, names=list(found))
        for label, found in remarks
        if found
    ]


def tallies(counts: Iterable[tuple[str, int]]) -> list[Message]:
    """Items for a list inside a sentence."""
    return [
        Message("remark.tally", "{name}: {count:,}", name=name, count=count)
        for name, count in counts
    ]
