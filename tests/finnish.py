"""Telling English from Finnish on a page."""

import re
from functools import cache

from bs4 import BeautifulSoup

from server.translations import catalogue

GRAMMAR = {"the", "is", "are", "was", "of", "and", "not", "with", "has", "have", "for", "that"}
NAMES = {"breathing", "circulation", "pain", "parquet", "cpu"}
"""Of a file's columns and formats, and of devices."""


def _words(texts):
    plain = re.sub(r"%\(\w+\)\w|\{[^}]*\}|<[^>]+>", " ", " ".join(texts))
    return set(re.findall(r"(?<![\w./-])[^\W\d_]{2,}(?![\w/-]|\.\w)", plain.lower()))


def forms(text):
    """An entry's one text, or its singular and its plural."""
    return [text] if isinstance(text, str) else list(text)


@cache
def _english_words():
    entries = [entry for entry in catalogue("fi") if entry.id]
    english = _words(text for entry in entries for text in forms(entry.id))
    finnish = _words(text for entry in entries for text in forms(entry.string))
    return english - finnish - NAMES | GRAMMAR


def english_in(html):
    """The words that only the English pages have, outside text with a language of its own."""
    page = BeautifulSoup(html, "html.parser")
    assert page.html["lang"] == "fi"
    for kept in page.select("body [lang], [translate=no], code, pre, script, style"):
        kept.extract()
    texts = [page.get_text(" ")]
    for name in ("title", "alt", "placeholder", "aria-label", "data-confirm"):
        texts += [element[name] for element in page.find_all(attrs={name: True})]
    return _words(texts) & _english_words()
