"""Phrases as the ranker sees them: under their heading, and among their neighbours.

The context depends on the note's text and the phrase's offsets alone, so a study, an export of it
and pasted text all give a phrase the same passage.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import partial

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
    denials: bool = True,
) -> list[tuple[Span, Passage]]:
    """The text's phrases, or else those at the given (start, end), each in its context.

    `cut` is what `split_note` gives, where the caller has that already. Unless `widely`, the
    passages may lack the wider context, and unless `denials`, they lack their `standing`.
    """
    cut = split_note(text, language) if cut is None else cut
    wanted = cut if spans is None else _under_headings(text, language, spans, cut)
    phrases = [text[start:end] for start, end, _ in cut]
    if denials:
        left = without_denied(text, language)
        standings: list[str | None] = [left[start:end] for start, end, _ in wanted]
    else:
        standings = [None] * len(wanted)
    if not widely and wanted == cut:
        near = zip(cut, phrases, ("", *phrases), (*phrases[1:], ""), standings, strict=False)
        return [
            (span, _passage((words, span.heading, before, after, note, "", (), None, standing)))
            for span, words, before, after, standing in near
        ]
    starts, ends = [span.start for span in cut], [span.end for span in cut]
    lines = [(found.end(), found[0]) for found in _LINE.finditer(text)] + [(len(text) + 1, "")]

    def passage(span: Span, standing: str | None) -> Passage:
        # An imported phrase may be cut otherwise than ours, and then gets what is left of them.
        i, j = bisect_left(starts, span.start) - 1, bisect_right(ends, span.end)
        before = text[starts[i] : min(ends[i], span.start)] if i >= 0 else ""
        after = text[max(starts[j], span.end) : ends[j]] if j < len(cut) else ""
        around = (
            *phrases[max(i + 1 - AROUND, 0) : max(i, 0)],
            before,
            after,
            *phrases[j + 1 : j + AROUND],
        )
        _, line = lines[bisect_left(lines, (span.start + 1, ""))]
        words, place = text[span.start : span.end], span.start / len(text)
        return _passage((words, span.heading, before, after, note, line, around, place, standing))

    return list(zip(wanted, map(passage, wanted, standings), strict=True))


def _under_headings(
    text: str, language: Language, spans: Sequence[tuple[int, int]], cut: list[Span]
) -> list[Span]:
    starts, found = [span.start for span in cut], []
    for start, end in spans:
        at = bisect_right(starts, start) - 1
        if at < 0 or cut[at].end <= start:
            # Between the phrases, only the note's sentences show where a section starts.
            headings = headings_at(text, language, [start for start, _ in spans])
            return [Span(*span, heading) for span, heading in zip(spans, headings, strict=True)]
        found.append(Span(start, end, cut[at].heading))
    return found
