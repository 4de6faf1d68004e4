"""A sign may save a rule its work, but never cost it a find."""

import ast
import random
import re
import sys
from pathlib import Path

from annotation.privacy import sieve
from annotation.privacy.doubts import Doubting
from annotation.privacy.guesses import find_guesses
from annotation.privacy.masking import mask

RARE = ["PO Box 123", "PL 12, 00100 Helsinki", "osoitteessa Iso Roba 4", "IP 10.20.3.4", "her 90s"]
SLIPS = [*" \n.,-–/()'’█09Aä\u00a0\u2009٣ſ\ud800", "", ". "]


def examples():
    """Every text that a test of these rules names, as it is and with slips of the finger."""
    rng = random.Random(0)
    trees = (ast.parse(path.read_text()) for path in sorted(Path(__file__).parent.glob("*.py")))
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.Constant) and isinstance(text := node.value, str) and text:
            yield from (text, text.upper(), text.lower())
            for at in rng.choices(range(len(text)), k=3):
                yield text[:at] + rng.choice(SLIPS) + text[at + rng.randrange(2) :]


def found_in(text):
    return mask(text), [(find_guesses(text, c), Doubting(c).find(text)) for c in ("fi", "en")]


def test_the_rules_find_the_same_with_their_signs_as_without(monkeypatch):
    texts = [text for text in dict.fromkeys(examples()) if len(text) < 200]
    sieved = {text: found_in(text) for text in texts}
    seen = {n for text in texts for n in range(len(sieve._SIGNS)) if n in signs_in(text)}
    assert len(seen) == len(sieve._SIGNS), "Some rule has no example."
    monkeypatch.setattr(sieve, "_signs_in", lambda text, count: range(count))
    assert [text for text in texts if found_in(text) != sieved[text]] == []


def test_a_failed_search_lets_every_rule_read_the_text(monkeypatch):
    assert not sieve.has_signs("Slept well.")
    monkeypatch.setattr(sieve.re2.Set, "Match", lambda self, text: None)
    assert mask("hetu 131052-308T")[0] == "hetu ███████████"


def signs_in(text):
    return sieve._sieve(len(sieve._SIGNS)).Match(text.encode(errors="replace")) or ()


def test_every_character_that_re_takes_for_a_digit_a_space_or_a_letter_is_one_to_the_sieve():
    every = "".join(map(chr, range(sys.maxunicode + 1)))
    for kind in (r"\d", r"\s", "(?i)[a-zåäö]"):
        sign = sieve.re2.compile(f"{kind}|{sieve._UNUSUAL}")
        assert all(map(sign.fullmatch, re.findall(kind, every)))
