"""Telling a part of a Finnish compound from letters that stand in a word by chance."""

import re
from collections.abc import Mapping

_SHORTEST_PART = 3
_SHORTEST_LAST_PART = 4
_SHORTEST_UNKNOWN = 5
_PREFIXES = "yö iv ct ekg ylä ala etu taka sisä ulko esi lisä täsmä pika epä"
"""First parts that are very short, or no words by themselves."""
_ENDS_A_PART = tuple("aeiouyäönsl")


def divides(word: str, at: int, part: re.Pattern[str], lemmas: Mapping[str, str]) -> bool:
    """Say whether a word in lower case is a compound, with the `part` that was found from `at`.

    `lemmas` gives each known form's base form. So "rinta|kipu" divides, and "huo|limatta" does not.
    """
    first, lemma = word[:at], lemmas.get(word, "")
    if not first[-1].isalpha():
        return True
    # "Puhelimia" is a form of "puhelin", in which nothing of "lima" is left.
    if lemma.startswith(first) and not part.match(lemma[at:]):
        return False
    if first in _PREFIXES.split() or (at >= _SHORTEST_PART and _is_first_part(first, lemmas)):
        return True
    # Drugs and ward slang are in no dictionary, so two of three signs must tell.
    signs = (at >= _SHORTEST_UNKNOWN, first.endswith(_ENDS_A_PART), word[at:] in lemmas)
    if not lemma and at >= _SHORTEST_PART and sum(signs) >= 2:
        return True
    lasts = (first[cut:] for cut in range(2, at - _SHORTEST_LAST_PART + 1))
    return first not in lemmas and any(_is_first_part(last, lemmas) for last in lasts)


def _is_first_part(start: str, lemmas: Mapping[str, str]) -> bool:
    """A first part is a base form, a genitive, or the "nukahtamis" of "nukahtaminen"."""
    if start.endswith("s") and f"{start[:-1]}nen" in lemmas:
        return True
    return start in lemmas and (lemmas[start].lower() == start or start.endswith("n"))
