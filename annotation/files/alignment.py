"""Offsets that were counted in a note's markup, carried to its plain text.

The parsers say nothing of where their text came from, so the two texts are aligned afterwards.
Whoever uses an offset checks the words that it leads to.
"""

import html
import re

from rapidfuzz.distance import Indel

from annotation.files.markup import ENTITY, TAG

_MARKUP = re.compile(
    r"(?is:<head>.{0,5000}?</head>|<style[^<>]{0,99}>[^<]*+)"
    r"|\{\\(?:fonttbl|colortbl|stylesheet|info|\*)(?>(?:[^{}]|\{[^{}]*+\})*)\}"
    rf"|(?is:{TAG.pattern})|(?P<entity>{ENTITY.pattern})"
    r"|\\'(?P<byte>[\da-f]{2})|\\u(?P<code>\d{1,5}) ?(?:\?|\\'..)"
)
_CONTROL = re.compile(r"\\[a-z]+-?\d* ?|\\~|[{}]")
_ESCAPE = re.compile(r"\\[rnt]")
# Aligning takes time and memory in proportion to both lengths.
_MOST_PAIRS = 10**9


def markup_shifts(supplied: str, plain: str) -> list[list[int]]:
    """Pairs of (offset as supplied, offset in the plain text), where each common run starts."""
    if len(supplied) * len(plain) > _MOST_PAIRS:
        return [[len(supplied), len(plain)]]
    runs = Indel.opcodes(_blanked(supplied, is_rtf="{\\rtf" in supplied), plain)
    shifts = [[run.src_start, run.dest_start] for run in runs if run.tag == "equal"]
    return [*shifts, [len(supplied), len(plain)]]


def visible(fragment: str) -> list[str]:
    """The characters that show in a piece of markup: as RTF, and as anything else."""
    blanked = (_blanked(fragment, is_rtf=is_rtf) for is_rtf in (True, False))
    return ["".join(text.replace("\0", "").split()) for text in blanked]


def _blanked(text: str, *, is_rtf: bool) -> str:
    def shown(found: re.Match[str]) -> str:
        letter = ""
        if found.lastgroup == "entity":
            letter = html.unescape(found[0])
        elif found.lastgroup == "byte":
            letter = bytes.fromhex(found["byte"]).decode("cp1252", "replace")
        elif found.lastgroup == "code":
            letter = chr(int(found["code"]))
        return letter.ljust(len(found[0]), "\0")

    return (_CONTROL if is_rtf else _ESCAPE).sub(shown, _MARKUP.sub(shown, text))
