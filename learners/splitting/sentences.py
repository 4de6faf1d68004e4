"""Find the ends of sentences on a page."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from learners.languages import Language
from learners.splitting.characters import skip_list_marker
from learners.splitting.lexicon import LEXICONS
from learners.splitting.page import Page, Places, Ranges, merged, rows

# Every decision looks only this far to each side, which keeps the time linear.
_REACH = 40

_MARKS = ".!?…"
_STOP = re.compile(rf"""([{_MARKS}]++)[)\]"'”’]*+""")
# Taken whole, so that the case ending of "RR:n" is not read as the abbreviation "n.".
_LAST_WORD = re.compile(r"(?<![^\W_])(?>(?:[^\W_]++[.:])*)[^\W_]*+$")
_NEXT_WORD = re.compile(r"[^\W_]*")
_ADDRESS = re.compile(r"www\.|://|@|\.(?:com|org|net|fi|uk|pdf)\b")
_DOTTED = re.compile(r"(?:[^\W\d]\.)+[^\W\d]")
_DATE = re.compile(r"[0-3]?\d\.[01]?\d")
_UNIT_AFTER_NUMBER = re.compile(r"\d[ °]*(?:mm|[A-Z])$")
_TITLE_AND_INITIAL = re.compile(r"\b(?:Dr|Mr|Mrs|Ms|Prof|Nurse|RN)\.? (?:[A-Z]\. ?)*[A-Z]$")
_TITLES = frozenset({"DR", "MRS", "PROF", "TRI"})
_DRUG_AND_DOSE = re.compile(r"[^\W\d_]{4,} \d[\d.,]* ?(?:mg|mcg|ug|µg|g)\b", re.IGNORECASE)
_SHORTEST_CLIPPED_NAME = 3

# A Finnish word ends in a vowel, or in n, s or t after one. Any other was cut short.
_CLIPPED_FINNISH = re.compile(r"[a-zåäö](?:[bcdfghjklmpqrvwxz]|[^aeiouyåäö][nst])$")
_WHOLE_DESPITE_ENDING = frozenset({"ok", "ml", "dl", "mg", "kg", "ug", "cm", "mm", "mmol", "cpap"})
_AFTER_FINNISH_ORDINAL = re.compile(r"päiv|pv|vrk|vuoroka|post|pop|leikkaus|kert|krt|ast|kylki")
_DOUBTFUL = {
    language: lexicon.leading_abbreviations | lexicon.dose_forms | {"pt", "pot"}
    for language, lexicon in LEXICONS.items()
}


def sentences(page: Page, language: Language) -> tuple[Ranges, Places]:
    """Cut each line into sentences, and give where the first of each line starts."""
    markers = np.fromiter(map(skip_list_marker, page.read(page.lines)), np.intp)
    lines = Ranges(page.lines.starts + markers, page.lines.ends)
    stops = lines.within(page.places(_MARKS))
    follows_mark = np.append(False, np.diff(stops) == 1)[: len(stops)]
    in_number = page.has(str.isdigit, stops - 1) & page.has(str.isdigit, stops + 1)
    stops = stops[~(follows_mark | in_number | page.has("\n", stops + 1))]

    # Most stops stand between a whole word and a capital.
    words = Ranges(page.signs[page.signs.searchsorted(stops) - 1] + 1, stops)
    plain = page.has(".", stops) & page.has(" ", stops + 1) & page.has(str.isupper, stops + 2)
    plain &= page.has(" \n", words.starts - 1) & (words.ends - words.starts > 1)
    plain &= ~page.among(words, _DOUBTFUL[language])
    found = lines.without(Ranges(stops[plain] + 1, stops[plain] + 1))

    others = stops[~plain]
    starts, line_ends = found.starts[found.around(others)], lines.ends[lines.around(others)]
    cuts = merged(list(_other_ends(page.text, rows(others, starts, line_ends), language)))
    return found.without(Ranges(cuts, cuts)), lines.starts


def _other_ends(text: str, stops: Iterable[tuple[int, ...]], language: Language) -> Iterator[int]:
    """Judge stops, each with the last sure start of a sentence and the end of its line."""
    last_cut = 0
    for at, start, line_end in stops:
        stop = _STOP.match(text, at)
        assert stop
        before = text[max(start, last_cut, at - _REACH) : at]
        after = text[stop.end() : min(stop.end() + _REACH, line_end)]
        if after and _ends_sentence(before, stop[1], after, language):
            yield (last_cut := stop.end())


def _ends_sentence(before: str, marks: str, after: str, language: Language) -> bool:
    if after.startswith((",", ";", ":")):
        return False
    if not after.startswith(" ") and _ADDRESS.search(_token_around(before, marks, after)):
        return False
    if marks.startswith("?"):
        # Before a word it means "suspected": "?UTI", "cough, ? viral".
        return before[-1:].isalnum() and (after[:1] == " " or after[:1].isupper())
    if marks != ".":
        return not (before[-1:].isdigit() and after[:1].isdigit())
    if after.startswith(" "):
        return _ends_before_space(before, after.lstrip(" "), language)
    return _ends_without_space(before, after, language)


def _ends_before_space(before: str, after: str, language: Language) -> bool:
    word = _last_word(before)
    lower, lexicon, capital = word.lower(), LEXICONS[language], after[:1].isupper()
    if (before[-1:].isupper() or word.endswith("mm")) and _UNIT_AFTER_NUMBER.search(before):
        return True
    # In capitals these are clinical terms: ST is a rhythm, N is normal, Ca is calcium.
    if lower in lexicon.leading_abbreviations and _is_leading(word, capital):
        return False
    if len(word) == 1 and word.isupper():
        is_initial = language == "fi" or _TITLE_AND_INITIAL.search(before)
        return capital and not (is_initial and not after[1:2].isupper())
    if lower in lexicon.dose_forms and _waits_for_drug(before, after, language):
        return False
    if capital:
        # "Pt." alone is no sentence.
        return before.strip().lower() not in ("pt", "pot")
    if _is_abbreviation(word, language) or _is_clipped_name(word, before, language):
        return False
    if language == "fi" and after[:1].islower():
        is_ordinal = word.isdigit() and _AFTER_FINNISH_ORDINAL.match(after)
        return not (is_ordinal or _DATE.fullmatch(word))
    return True


def _ends_without_space(before: str, after: str, language: Language) -> bool:
    word = _last_word(before)
    following = _found(_NEXT_WORD.match(after))
    if len(following) < 2 or word.lower() in LEXICONS[language].leading_abbreviations:
        return False
    if following[0].isdigit():
        return len(word) > 3 and word.isalpha() and not _is_abbreviation(word, language)
    if len(word) == 1 and word.isalpha():
        return False
    if following[0].isupper():
        return True
    # Short pieces are a dotted abbreviation or a case ending: "p.os", "100.lla".
    last = word.rpartition(".")[2]
    return (
        last.isalpha()
        and (len(last) > 3 or last == "ok")
        and not _is_abbreviation(last, language)
        and not _is_abbreviation(following, language)
    )


def _is_leading(word: str, before_capital: bool) -> bool:
    return not before_capital or word in _TITLES or not (word.isupper() or word == "Ca")


def _waits_for_drug(before: str, after: str, language: Language) -> bool:
    """In "gave tab. Furosemide", but not in "gave 1 tab. Slept"."""
    earlier = before.lower().split()[-2:-1]
    if not earlier or earlier[0] in LEXICONS[language].giving:
        return True
    return not earlier[0][-1].isdigit() and _DRUG_AND_DOSE.match(after) is not None


def _is_clipped_name(word: str, before: str, language: Language) -> bool:
    """A capital in mid-sentence, on the start of a section's name: "the Card. clinic"."""
    return (
        word.istitle()
        and before.strip() != word
        and len(word) >= _SHORTEST_CLIPPED_NAME
        and any(section[:-1].startswith(word.lower()) for section in LEXICONS[language].sections)
    )


def _is_abbreviation(word: str, language: Language) -> bool:
    lower = word.lower()
    known = LEXICONS[language].abbreviations
    if lower in known or lower.rpartition(".")[2] in known or _DOTTED.fullmatch(lower):
        return True
    return (
        language == "fi"
        and lower not in _WHOLE_DESPITE_ENDING
        and _CLIPPED_FINNISH.search(word[-3:]) is not None
    )


def _last_word(before: str) -> str:
    token = before.rpartition(" ")[2]
    return token if token.isalnum() else _found(_LAST_WORD.search(token))


def _token_around(before: str, marks: str, after: str) -> str:
    return before.rpartition(" ")[2] + marks + after.partition(" ")[0]


def _found(match: re.Match[str] | None) -> str:
    return match[0] if match else ""
