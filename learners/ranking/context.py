"""Phrases as the ranker sees them: under their heading, and between their neighbours.

The context depends on the note's text and the phrase's offsets alone, so a study, an export of it
and pasted text all give a phrase the same passage.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from learners.languages import Language
from learners.ranking.inputs import Passage
from learners.splitting import Span, headings_at, split_note


def note_passages(
    text: str, language: Language, spans: Sequence[tuple[int, int]] | None = None, note: str = ""
) -> list[tuple[Span, Passage]]:
    """The text's phrases, or else those at the given (start, end), each in its context."""
    cut = split_note(text, language)
    wanted = cut if spans is None else _under_headings(text, language, spans, cut)
    starts, ends = [span.start for span in cut], [span.end for span in cut]

    def passage(span: Span) -> Passage:
        # An imported phrase may be cut otherwise than ours, and then gets what is left of them.
        i, j = bisect_left(starts, span.start) - 1, bisect_right(ends, span.end)
        before = text[starts[i] : min(ends[i], span.start)] if i >= 0 else ""
        after = text[max(starts[j], span.end) : ends[j]] if j < len(cut) else ""
        return Passage(text[span.start : span.end], span.heading, before, after, note)

    return [(span, passage(span)) for span in wanted]


def _under_headings(
    text: str, language: Language, spans: Sequence[tuple[int, int]], cut: list[Span]
) -> list[Span]:
    known = {(span.start, span.end): span for span in cut}
    if all(span in known for span in spans):
        return [known[span] for span in spans]
    headings = headings_at(text, language, [start for start, _ in spans])
    return [Span(*span, heading) for span, heading in zip(spans, headings, strict=True)]
