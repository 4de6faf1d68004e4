"""Cut one sentence into phrases."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from learners.splitting.characters import WORD, Range
from learners.splitting.lexicon import Lexicon

MAX_WORDS = 12
MAX_CHARACTERS = 200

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
_BRACKETS = re.compile(r"\([^()]{1,60}\)")
_TOKEN = re.compile(rf"[^ ]{{1,{MAX_CHARACTERS // 2}}}")


@dataclass(frozen=True)
class _Word:
    start: int
    end: int
    lower: str
    after_pause: bool
    in_brackets: bool


def clauses(sentence: str, lexicon: Lexicon) -> Iterator[Range]:
    """The phrases of a sentence, with their punctuation still on."""
    for thought in _thoughts(list(_words(sentence)), lexicon):
        yield from _within_limits(thought, lexicon)


def _words(sentence: str) -> Iterator[_Word]:
    bracketed = {
        offset
        for brackets in _BRACKETS.finditer(sentence)
        for offset in range(brackets.start() + 1, brackets.end())
    }
    for start, end in _between_pauses(sentence):
        for index, (first, last) in enumerate(_tokens(sentence, start, end)):
            yield _Word(first, last, sentence[first:last].lower(), index == 0, first in bracketed)


def _between_pauses(sentence: str) -> Iterator[Range]:
    start = 0
    for pause in _PAUSE.finditer(sentence):
        if not pause["whole"]:
            yield start, pause.start()
            start = pause.end()
    yield start, len(sentence)


def _tokens(sentence: str, start: int, end: int) -> list[Range]:
    """Blank-separated tokens. A lone sign goes with the word before it, or else the one after."""
    tokens: list[Range] = []
    after_lone_sign = False
    for token in _TOKEN.finditer(sentence, start, end):
        is_sign = not WORD.search(token[0]) and token[0] != "&"
        fits = bool(tokens) and token.end() - tokens[-1][0] <= MAX_CHARACTERS // 2
        if fits and (is_sign or after_lone_sign):
            tokens[-1] = tokens[-1][0], token.end()
            after_lone_sign = after_lone_sign and is_sign
        else:
            tokens.append(token.span())
            after_lone_sign = is_sign
    return tokens


def _thoughts(words: list[_Word], lexicon: Lexicon) -> Iterator[list[_Word]]:
    def is_pause(word: _Word) -> bool:
        return word.after_pause or word.lower in lexicon.subordinators

    for clause in _cut(words, [is_pause(word) for word in words], _WORDS_AROUND_PAUSE):
        is_coordinator = [word.lower in lexicon.coordinators for word in clause]
        yield from _cut(clause, is_coordinator, _WORDS_AROUND_COORDINATOR, conjunction=1)


def _cut(
    words: list[_Word], may_cut: list[bool], least: int, conjunction: int = 0
) -> Iterator[list[_Word]]:
    """Cut before each marked word that has at least `least` words on both sides."""
    marks = [i for i, word in enumerate(words) if may_cut[i] and not word.in_brackets]
    first = 0
    for mark, next_mark in pairwise([*marks, len(words)]):
        if mark - first >= least and next_mark - mark - conjunction >= least:
            yield words[first:mark]
            first = mark
    if words:
        yield words[first:]


def _within_limits(words: list[_Word], lexicon: Lexicon) -> Iterator[Range]:
    first = 0
    while first < len(words):
        limit = words[first].start + MAX_CHARACTERS
        last = first + sum(word.end <= limit for word in words[first : first + MAX_WORDS])
        if last < len(words):
            last = _best_cut(words, first, last, lexicon)
        yield words[first].start, words[last - 1].end
        first = last


def _best_cut(words: list[_Word], first: int, last: int, lexicon: Lexicon) -> int:
    """The most natural place to end a phrase that would run past `last`."""
    middle = first + MAX_WORDS // 2

    def merit(index: int) -> tuple[bool, bool, bool, int]:
        word = words[index]
        is_joint = word.lower in lexicon.joints or word.lower in lexicon.coordinators
        return not word.in_brackets, word.after_pause, is_joint, -abs(index - middle)

    return max(range(first + 3, min(last, len(words) - 3) + 1), key=merit, default=last)
