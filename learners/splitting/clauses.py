"""Cut one sentence into phrases.

Most of the splitter's time would go here, so words are plain lists, and are known by their index.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from learners.splitting.characters import WORD, Range
from learners.splitting.lexicon import Lexicon

MAX_WORDS = 12
MAX_CHARACTERS = 200
_LONGEST_WORD = MAX_CHARACTERS // 2

# One word after a comma is mostly an item of a list or an afterthought, and needs what came
# before it: "no fever, cough". "And" also joins pairs of words: "left arm and right leg".
_WORDS_AROUND_PAUSE = 2
_WORDS_AROUND_COORDINATOR = 3

# Between numbers, a comma is a decimal point, a dash a range and an arrow a change.
_PAUSE = re.compile(
    r"(?P<whole>\d%? ?(?:[-–—=]{1,9}>?|→) ?(?=\d)|\d,(?=\d))"
    r"|[,;•|]|[-–—=]{1,9}>|--|[—→⇒]|(?<= )[-–*](?= )"
    # A hyphen and a space is a dash, unless it waits for a compound's end: "pre- and post-op".
    r"|(?<=[a-zåäö]{3})-(?= (?!(?:ja|tai|sekä|and|or) ))"
)
# Finding these and trying `_PAUSE` only there is several times as fast as searching for it.
_PAUSE_MARK = re.compile(r"[-–—=→⇒,;•|*]")
_NUMBER_BEFORE = re.compile(r"\d%? ?$")
_BRACKETS = re.compile(r"\([^()]{1,60}\)")
_TOKEN = re.compile(rf"[^ ]{{1,{_LONGEST_WORD}}}")
_ODD_TOKEN = re.compile(rf" (?:[\W_](?<! )[^\w ]*+[ _]|[^ ]{{{_LONGEST_WORD}}})")
"""Finds every token that is only signs or very long, and a few others."""


class _Words(NamedTuple):
    spans: list[Range]
    lower: list[str]
    after_pause: set[int]
    in_brackets: set[int]


def clauses(sentence: str, lexicon: Lexicon) -> list[Range]:
    """The phrases of a sentence, with their punctuation still on."""
    pieces = _between_pauses(sentence) if _PAUSE_MARK.search(sentence) else [(0, len(sentence))]
    if _are_phrases(sentence, pieces, lexicon):
        return pieces
    words = _words(sentence, pieces)
    found = []
    for first, last in _thoughts(words, lexicon):
        start, end = words.spans[first][0], words.spans[last - 1][1]
        if last - first <= MAX_WORDS and end - start <= MAX_CHARACTERS:
            found.append((start, end))
        else:
            found.extend(_within_limits(words, first, last, lexicon))
    return found


def _between_pauses(sentence: str) -> list[Range]:
    pieces, start, read = [], 0, 0
    for mark in _PAUSE_MARK.finditer(sentence):
        at = mark.start()
        if at < read:
            continue
        if sentence[at : at + 2] == ", ":
            pieces.append((start, at))
            start = read = at + 1
            continue
        number = _NUMBER_BEFORE.search(sentence, max(read, at - 3), at)
        pause = (number and _PAUSE.match(sentence, number.start())) or _PAUSE.match(sentence, at)
        if pause:
            read = pause.end()
            if not pause["whole"]:
                pieces.append((start, at))
                start = read
    pieces.append((start, len(sentence)))
    return pieces


def _are_phrases(sentence: str, pieces: list[Range], lexicon: Lexicon) -> bool:
    """A quick test, which most sentences pass, that the pauses are all the cuts and no more."""
    is_cut = len(pieces) > 1
    if is_cut and "(" in sentence:
        return False
    for start, end in pieces:
        tokens = sentence[start:end].lower().split()
        if (
            end - start > _LONGEST_WORD
            or len(tokens) > MAX_WORDS
            or (not lexicon.conjunctions.isdisjoint(tokens) and _may_part(tokens, lexicon))
            or (is_cut and not (len(tokens) > 1 and (tokens[0][0] + tokens[1][0]).isalnum()))
        ):
            return False
    return True


def _may_part(tokens: list[str], lexicon: Lexicon) -> bool:
    """Whether a conjunction stands where it could cut these words, or join them to others."""
    inner = tokens[_WORDS_AROUND_COORDINATOR:-_WORDS_AROUND_COORDINATOR]
    return not (
        lexicon.subordinators.isdisjoint(tokens[1:]) and lexicon.coordinators.isdisjoint(inner)
    )


def _words(sentence: str, pieces: list[Range]) -> _Words:
    """Blank-separated tokens. A lone sign goes with the word before it, or else the one after."""
    spans: list[Range] = []
    texts: list[str] = []
    after_pause = set()
    for start, end in pieces:
        first, after_lone_sign = len(spans), False
        after_pause.add(first)
        if not _ODD_TOKEN.search(f" {sentence[start:end]} "):
            spans += map(re.Match.span, _TOKEN.finditer(sentence, start, end))
            texts += sentence[start:end].lower().split()
            continue
        for token in _TOKEN.finditer(sentence, start, end):
            text = token[0]
            is_sign = not (text.isalnum() or WORD.search(text) or text == "&")
            if (
                (is_sign or after_lone_sign)
                and len(spans) > first
                and token.end() - spans[-1][0] <= _LONGEST_WORD
            ):
                spans[-1] = spans[-1][0], token.end()
                texts[-1] = ""
                after_lone_sign = after_lone_sign and is_sign
            else:
                spans.append(token.span())
                texts.append(text.lower())
                after_lone_sign = is_sign
    return _Words(spans, texts, after_pause, _in_brackets(sentence, spans))


def _in_brackets(sentence: str, spans: list[Range]) -> set[int]:
    if "(" not in sentence:
        return set()
    inside: set[int] = set()
    for brackets in _BRACKETS.finditer(sentence):
        inside.update(range(brackets.start() + 1, brackets.end()))
    return {index for index, (start, _) in enumerate(spans) if start in inside}


def _thoughts(words: _Words, lexicon: Lexicon) -> Iterator[Range]:
    """Each thought's first word, and the one after its last."""
    _, lower, pauses, in_brackets = words
    if not lexicon.subordinators.isdisjoint(lower):
        pauses = pauses | {i for i, word in enumerate(lower) if word in lexicon.subordinators}
    marks = sorted(pauses - in_brackets - {len(lower)})
    for first, last in _cut(0, len(lower), marks, _WORDS_AROUND_PAUSE):
        if lexicon.coordinators.isdisjoint(lower[first:last]):
            yield first, last
        else:
            # After an abbreviation it joins the parts of a name: "Resp. & Card. clinic".
            marks = [
                i
                for i in range(first + 1, last)
                if lower[i] in lexicon.coordinators
                and i not in in_brackets
                and not (lower[i] == "&" and lower[i - 1].endswith("."))
            ]
            yield from _cut(first, last, marks, _WORDS_AROUND_COORDINATOR, conjunction=1)


def _cut(
    first: int, last: int, marks: Sequence[int], least: int, conjunction: int = 0
) -> Iterator[Range]:
    """Cut before each marked word that has at least `least` words on both sides."""
    for mark, next_mark in pairwise([*marks, last]):
        if mark - first >= least and next_mark - mark - conjunction >= least:
            yield first, mark
            first = mark
    if first < last:
        yield first, last


def _within_limits(words: _Words, first: int, end: int, lexicon: Lexicon) -> Iterator[Range]:
    spans = words.spans
    while first < end:
        limit = spans[first][0] + MAX_CHARACTERS
        last = min(first + MAX_WORDS, end)
        while spans[last - 1][1] > limit:
            last -= 1
        if last < end:
            places = range(first + 3, min(last, end - 3) + 1)
            last = _best_cut(words, places, first + MAX_WORDS // 2, lexicon) or last
        yield spans[first][0], spans[last - 1][1]
        first = last


def _best_cut(words: _Words, places: range, middle: int, lexicon: Lexicon) -> int | None:
    """The most natural of the places to end a phrase that would be too long."""
    _, lower, after_pause, in_brackets = words

    def merit(index: int) -> tuple[bool, bool, bool, int]:
        is_joint = lower[index] in lexicon.joints or lower[index] in lexicon.coordinators
        return index not in in_brackets, index in after_pause, is_joint, -abs(index - middle)

    return max(places, key=merit, default=None)
