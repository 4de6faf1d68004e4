"""Leave a sentence's heading out of it, and carry each heading on to the sentences below."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from learners.languages import Language
from learners.splitting.characters import WORD, skip_bullets
from learners.splitting.headings import opening, opens_unmarked, starts_with_label
from learners.splitting.page import Flags, Page, Places, Ranges, merged, rows
from learners.splitting.sentences import sentences


class Change(NamedTuple):
    """What a sentence does to the section. None leaves that part as it was."""

    heading: str | None = None
    heads_a_block: bool | None = None
    is_labelled: bool = False
    """Where every line has its own label, the heading above does not reach this line."""


class Sentences(NamedTuple):
    """A page's sentences that have a word."""

    lines: Places
    """The number of the line that each is on."""
    starts: Places
    """Where each starts. A line's first one starts with the line."""
    contents: Ranges
    """What follows its bullets and its heading."""
    has_content: Flags
    changes: list[Change]
    change_of: Places
    """Each one's place in `changes`, whose first changes nothing."""


def read_sentences(page: Page, language: Language) -> Sentences:
    found, firsts = sentences(page, language)
    contents = page.past_bullets(found)
    worded = page.worded(contents)
    found, contents = found.take(worded), contents.take(worded)
    lines = page.lines.around(found.starts)
    starts_line = found.starts == firsts[lines]
    whole_line = starts_line & np.append(lines[1:] != lines[:-1], True)[: len(lines)]

    dashes = page.places("-–")
    spaced = dashes[page.has(" ", dashes - 1) & page.has(" ", dashes + 1)]
    may_open = contents.holding(merged(page.places(":;["), spaced))
    rest, unmarked = contents.take(~may_open), opens_unmarked(language)
    may_open[~may_open] = list(map(unmarked, page.read(rest), whole_line[~may_open].tolist()))

    changes, change_of = [Change()], np.zeros(len(lines), np.intp)
    at = np.flatnonzero(may_open)
    on = page.lines.take(lines[at])
    for number, *where in rows(at, *contents.take(at), starts_line[at], *on):
        if opened := _opened(page.text, language, *where):
            contents.starts[number], change_of[number] = opened[0], len(changes)
            changes.append(opened[1])
    starts = np.where(starts_line, page.lines.starts[lines], found.starts)
    return Sentences(lines, starts, contents, page.worded(contents), changes, change_of)


def _opened(
    text: str, language: Language, start: int, end: int, starts_line: bool, left: int, right: int
) -> tuple[int, Change] | None:
    """Where a sentence's content starts, if it changes the section. `left:right` is its line."""
    sentence = text[start:end]
    whole_line = starts_line and not text[end:right].strip()
    # An item of a list, such as "- Nutrition" in a plan, needs a colon to be a heading.
    if whole_line and ":" not in sentence and text[left:start].strip():
        whole_line = False
    section = opening(sentence, language, whole_line=whole_line)
    if not section:
        return (start, _LABELLED) if starts_line and starts_with_label(sentence) else None
    if not section.heading:
        # A heading may follow the shift's name on the same line.
        start = skip_bullets(text, start + section.content, end)
        if not (section := opening(text[start:end], language, whole_line=False)):
            return start, Change("")
    start += section.content
    return start, Change(section.heading, not WORD.search(text, start, right))


_LABELLED = Change(is_labelled=True)


def headings_after(steps: Iterable[tuple[bool, bool, Change]]) -> Iterator[str]:
    """Follow sentences: whether each opens its note or follows a blank line, and its change."""
    heading, heads_a_block = "", False
    for opens_note, follows_gap, (new, new_block, is_labelled) in steps:
        if opens_note:
            heading, heads_a_block = "", False
        if follows_gap or (is_labelled and not heads_a_block):
            heading = ""
        heading = heading if new is None else new
        heads_a_block = heads_a_block if new_block is None else new_block
        yield heading
