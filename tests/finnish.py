"""Telling English from Finnish on a page."""

import re
from functools import cache
from typing import Literal, get_args, get_origin

from bs4 import BeautifulSoup

from annotation import kinds
from annotation.db import tables
from annotation.study.library import read_library
from server.translations import catalogue

GRAMMAR = {"the", "is", "are", "was", "of", "and", "not", "with", "has", "have", "for", "that"}
NAMES = {"parquet", "cpu"}
"""Of formats and devices."""
FOR_PROGRAMS = "#advanced table, pre, code:-soup-contains('wardrank ', 'Bearer')"
"""What a script must spell so. No other place shows a key."""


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


def keys_in(text):
    """Find the library's keys of topics, the columns' declared values, and any snake_case word."""
    named = [*vars(kinds).values(), *vars(tables).values()]
    declared = [kind for kind in named if get_origin(kind) is Literal]
    keys = {*read_library("fi").topics, *(value for kind in declared for value in get_args(kind))}
    words = re.findall(r"(?<![\w./-])[a-z][a-z0-9_]*(?![\w/-]|\.\w)", text)
    return {word for word in words if word in keys or "_" in word}


def english_in(html):
    """Find the keys and English words on a page, outside text with a language of its own."""
    page = BeautifulSoup(html, "html.parser")
    assert page.html["lang"] == "fi"
    for kept in page.select(f"body [lang], [translate=no], script, style, {FOR_PROGRAMS}"):
        kept.extract()
    texts = [page.get_text(" ")]
    for name in ("title", "alt", "placeholder", "aria-label", "data-confirm"):
        texts += [element[name] for element in page.find_all(attrs={name: True})]
    return _words(texts) & _english_words() | keys_in(" ".join(texts))
