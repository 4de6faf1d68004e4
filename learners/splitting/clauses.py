"""Cut sentences into phrases. The words of all the sentences are worked on together, as arrays."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from learners.splitting.characters import TRAILING, Range, trim
from learners.splitting.lexicon import Lexicon
from learners.splitting.page import Flags, Page, Places, Ranges, merged

MAX_WORDS = 12
MAX_CHARACTERS = 200
_LONGEST_WORD = MAX_CHARACTERS // 2

# One word after a comma is mostly an item of a list or an afterthought, and needs what came
# before it: "no fever, cough". "And" also joins pairs of words: "left arm and right leg".
_WORDS_AROUND_PAUSE = 2
_WORDS_AROUND_COORDINATOR = 3

# Between numbers, a comma is a decimal point, a dash a range and an arrow a change.
_PAUSE = re.compile(
    r"(?=[-–—=→⇒,;•|*\d])(?:(?P<whole>\d%? ?(?:[-–—=]{1,9}>?|→) ?(?=\d)|\d,(?=\d))"
    r"|[,;•|]|[-–—=]{1,9}>|--|[—→⇒]|(?<= )[-–*](?= )"
    # A hyphen and a space is a dash, unless it waits for a compound's end: "pre- and post-op".
    r"|(?<=[a-zåäö]{3})-(?= (?!(?:ja|tai|sekä|and|or) )))"
)
_BRACKETS = re.compile(r"\([^()]{1,60}\)")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")


class _Words(NamedTuple):
    spans: Ranges
    opens_sentence: Flags
    after_pause: Flags
    in_brackets: Flags
    has_sign: Flags
    """A lone sign has been joined to it."""


def phrases(page: Page, sentences: Ranges, lexicon: Lexicon) -> Ranges:
    """Find the phrases of these sentences, without their bullets and closing punctuation."""
    words = _words(page, sentences)
    spans, free = words.spans, ~words.in_brackets
    pauses = words.after_pause | page.among(spans, lexicon.subordinators)
    opens = _cut(words.opens_sentence, pauses & free, _WORDS_AROUND_PAUSE)
    coordinators = page.among(spans, lexicon.coordinators)
    # After an abbreviation it joins the parts of a name: "Resp. & Card. clinic".
    clipped = np.roll(page.has(".", spans.ends - 1) & ~words.has_sign, 1)
    marks = coordinators & free & ~(clipped & page.has("&", spans.starts))
    opens = _cut(opens, marks, _WORDS_AROUND_COORDINATOR, conjunction=1)

    firsts, lasts = _runs(opens)
    is_long = lasts - firsts >= MAX_WORDS
    is_long |= spans.ends[lasts] - spans.starts[firsts] > MAX_CHARACTERS
    if is_long.any():
        at = np.flatnonzero(np.repeat(is_long, lasts - firsts + 1))
        is_joint = coordinators[at] | page.among(spans.take(at), lexicon.joints)
        merits = 4 * free[at] + 2 * words.after_pause[at] + is_joint
        opens[at[list(_within_limits(spans.take(at), opens[at], merits.tolist()))]] = True
        firsts, lasts = _runs(opens)
    return _trimmed(page, Ranges(spans.starts[firsts], spans.ends[lasts]))


def _runs(opens: Flags) -> tuple[Places, Places]:
    """The first and the last of each run of words."""
    firsts = np.flatnonzero(opens)
    return firsts, np.append(firsts, len(opens))[1:] - 1


def _pauses(page: Page, sentences: Ranges) -> Ranges:
    """A comma is one, unless it is decimal. The sentences with other marks are read in full."""
    marks = page.places("-–—=→⇒;•|*")
    is_hyphen = page.has("-–", marks) & page.has(str.isalnum, marks + 1)
    has_other = sentences.holding(marks[~is_hyphen])
    commas = sentences.take(~has_other).within(page.places(","))
    commas = commas[~(page.has(str.isdecimal, commas - 1) & page.has(str.isdecimal, commas + 1))]
    others = [
        (start + pause.start(), start + pause.end())
        for start, end in sentences.take(has_other).pairs()
        for pause in _PAUSE.finditer(page.text[start:end])
        if not pause["whole"]
    ]
    starts, ends = np.array(others, np.intp).reshape(-1, 2).T
    return Ranges(merged(commas, starts), merged(commas + 1, ends))


def _words(page: Page, sentences: Ranges) -> _Words:
    pieces = sentences.without(_pauses(page, sentences))
    blanks = pieces.within(page.places(" "))
    tokens = pieces.without(Ranges(blanks, blanks + 1))
    tokens = tokens.take(tokens.starts < tokens.ends)
    if long := list(tokens.take(tokens.ends - tokens.starts > _LONGEST_WORD).pairs()):
        cuts = merged(*(range(start + _LONGEST_WORD, end, _LONGEST_WORD) for start, end in long))
        tokens = tokens.without(Ranges(cuts, cuts))
    after_pause = _first_in(pieces, tokens)
    joined = _joined(page, tokens, after_pause)
    firsts, lasts = _runs(~joined)
    spans = Ranges(tokens.starts[firsts], tokens.ends[lasts])
    in_brackets = _in_brackets(page, sentences, spans)
    return _Words(
        spans, _first_in(sentences, spans), after_pause[firsts], in_brackets, firsts < lasts
    )


def _first_in(wholes: Ranges, parts: Ranges) -> Flags:
    is_first = np.zeros(len(parts.starts) + 1, bool)
    is_first[parts.starts.searchsorted(wholes.starts)] = True
    return is_first[:-1]


def _joined(page: Page, tokens: Ranges, after_pause: Flags) -> Flags:
    """Which tokens join the last. A lone sign goes with the word before it, or else the next."""
    is_and = page.has("&", tokens.starts) & (tokens.ends - tokens.starts == 1)
    is_sign = ~(page.worded(tokens) | is_and)
    joined = np.zeros(len(is_sign), bool)
    start, is_lone = 0, False
    for at in np.flatnonzero((is_sign | np.roll(is_sign, 1)) & ~after_pause).tolist():
        if not joined[at - 1]:
            start, is_lone = tokens.starts[at - 1], is_sign[at - 1]
        joined[at] = (is_sign[at] or is_lone) and tokens.ends[at] - start <= _LONGEST_WORD
        is_lone = is_lone and is_sign[at]
    return joined


def _in_brackets(page: Page, sentences: Ranges, words: Ranges) -> Flags:
    found = [brackets.span() for brackets in _BRACKETS.finditer(page.text)]
    brackets = Ranges(*np.array(found, np.intp).reshape(-1, 2).T)
    in_one = brackets.ends <= np.append(sentences.ends, 0)[sentences.around(brackets.starts)]
    starts, ends = brackets.take(in_one)
    depths = np.zeros(len(words.starts) + 1, np.int8)
    np.add.at(depths, words.starts.searchsorted(starts + 1), 1)
    np.add.at(depths, words.starts.searchsorted(ends), -1)
    return depths[:-1].cumsum() > 0


def _cut(opens: Flags, marks: Flags, least: int, conjunction: int = 0) -> Flags:
    """Cut the runs again, before each marked word that has `least` words on both sides."""
    at, lasts = _runs(opens | marks)
    firsts = np.maximum.accumulate(at * opens[at])
    cut = opens.copy()
    cut[at[(at - firsts >= least) & (lasts + 1 - at - conjunction >= least)]] = True
    return cut


def _within_limits(words: Ranges, opens: Flags, merits: list[int]) -> Iterator[int]:
    """Cut the runs that are too long, each at the most natural of the places that it allows."""
    starts, ends = words.starts.tolist(), words.ends.tolist()
    firsts, lasts = _runs(opens)
    for first, end in Ranges(firsts, lasts + 1).pairs():
        while first < end:
            yield first
            last = min(first + MAX_WORDS, end)
            while ends[last - 1] > starts[first] + MAX_CHARACTERS:
                last -= 1
            if last < end and (places := range(first + 3, min(last, end - 3) + 1)):
                middle = first + MAX_WORDS // 2
                last = -max([(merits[at], -abs(at - middle), -at) for at in places])[2]
            first = last


def _trimmed(page: Page, found: Ranges) -> Ranges:
    """Most phrases lose a full stop at most. One with no letter or digit is no phrase."""
    starts, ends = found.starts.copy(), found.ends - page.has(".", found.ends - 1)
    odd = ~page.has(str.isalnum, starts) | page.has(TRAILING, ends - 1)
    trimmed: list[Range] = [trim(page.text, start, end) for start, end in found.take(odd).pairs()]
    starts[odd], ends[odd] = np.array(trimmed, np.intp).reshape(-1, 2).T
    kept = ~odd
    kept[odd] = [_LETTER_OR_DIGIT.search(page.text, *pair) is not None for pair in trimmed]
    return Ranges(starts, ends).take(kept)
