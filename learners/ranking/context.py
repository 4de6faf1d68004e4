"""Phrases as the ranker sees them: under their heading, and among their neighbours.

The context depends on the note's text and the phrase's offsets alone, so a study, an export of it
and pasted text all give a phrase the same passage.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import repeat
from operator import itemgetter

from learners.languages import Language
from learners.ranking.inputs import AROUND, Passage
from learners.splitting import Span, headings_at, split_note
from learners.text.negation import without_denied

# A very long line is cut between words, since each of its phrases carries all of it.
_LINE = re.compile(r"\S.{0,999}(?!\S)|\S.{0,999}")
# In half the time that calling the class takes.
_passage = partial(tuple.__new__, Passage)


def note_passages(
    text: str,
    language: Language,
    spans: Sequence[tuple[int, int]] | None = None,
    note: str = "",
    *,
    cut: list[Span] | None = None,
    widely: bool = True,
    around: bool = True,
    denials: bool = True,
) -> list[tuple[Span, Passage]]:
    """The text's phrases, or else those at the given (start, end), each in its context.

    `cut` is what `split_note` gives, where the caller has that already. Unless `widely`, the
    passages lack the wider context, unless `around`, that part of it, and unless `denials`, their
    `standing`.
    """
    cut = split_note(text, language) if cut is None else cut
    wanted = cut if spans is None else _under_headings(text, language, spans, cut)
    phrases = [text[start:end] for start, end, _ in cut]
    if denials:
        left = without_denied(text, language)
        standings: list[str | None] = [left[start:end] for start, end, _ in wanted]
    else:
        standings = [None] * len(wanted)
    if wanted == cut:
        texts, befores, afters = phrases, ["", *phrases][:-1], [*phrases, ""][1:]
        lasts: Sequence[int] = range(-1, len(cut) - 1)
        nexts: Sequence[int] = range(1, len(cut) + 1)
    else:
        # An imported phrase may be cut otherwise than ours, and then gets what is left of them.
        starts, ends = [span.start for span in cut], [span.end for span in cut]
        texts = [text[start:end] for start, end, _ in wanted]
        lasts = [bisect_left(starts, span.start) - 1 for span in wanted]
        nexts = [bisect_right(ends, span.end) for span in wanted]
        befores = [
            text[starts[i] : min(ends[i], span.start)] if i >= 0 else ""
            for i, span in zip(lasts, wanted, strict=True)
        ]
        afters = [
            text[max(starts[j], span.end) : ends[j]] if j < len(cut) else ""
            for j, span in zip(nexts, wanted, strict=True)
        ]
    wider: list[Iterable[object]] = [repeat(""), repeat(()), repeat(None)]
    if widely:
        wider[::2] = _lines_at(text, wanted), [start / len(text) for start, _, _ in wanted]
    if widely and around:
        # The phrases before each one's neighbour. The first ones have fewer.
        earlier = [[], *(phrases[:i] for i in range(AROUND - 1))]
        earlier += [phrases[i : i + AROUND - 1] for i in range(len(cut))]
        wider[1] = [
            (*earlier[i + 1], before, after, *phrases[j + 1 : j + AROUND])
            for i, j, before, after in zip(lasts, nexts, befores, afters, strict=True)
        ]
    headings = map(itemgetter(2), wanted)
    fields = zip(texts, headings, befores, afters, repeat(note), *wider, standings, strict=False)
    return list(zip(wanted, map(_passage, fields), strict=True))


def _lines_at(text: str, spans: list[Span]) -> list[str]:
    found = list(_LINE.finditer(text))
    ends, lines = [line.end() for line in found], [*map(re.Match.group, found), ""]
    return [lines[bisect_right(ends, start)] for start, _, _ in spans]


def _under_headings(
    text: str, language: Language, spans: Sequence[tuple[int, int]], cut: list[Span]
) -> list[Span]:
    starts, found = [span.start for span in cut], []
    for start, end in spans:
        at = bisect_right(starts, start) - 1
        if at < 0 or not (start < cut[at].end or _reads_on(text, cut[at : at + 2])):
            # Between the phrases, only the note's sentences show where a section starts.
            headings = headings_at(text, language, [start for start, _ in spans])
            return [Span(*span, heading) for span, heading in zip(spans, headings, strict=True)]
        found.append(Span(start, end, cut[at].heading))
    return found


def _reads_on(text: str, pair: list[Span]) -> bool:
    """Whether two phrases share a line and a heading, with only signs and masks between them."""
    between = text[pair[0].end : pair[-1].start]
    alike = len(pair) == 2 and pair[0].heading == pair[1].heading
    return alike and between.isprintable() and not any(map(str.isalnum, between))
