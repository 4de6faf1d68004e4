"""Regular expressions must mean the same on every supported Python."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+")


def strings(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        elif isinstance(node, ast.JoinedStr):
            # What an f-string puts in may end in a group.
            yield "".join(p.value if isinstance(p, ast.Constant) else "()" for p in node.values)


def test_no_group_has_a_possessive_quantifier():
    """Write `(?>(?:ab)*)` for `(?:ab)*+`. On one character or a set, `*+` is safe.

    Before 3.11.5, and so on Debian 12, a round that fails keeps what it had read (CPython's
    gh-100061). Some later versions still raise SystemError if the group captures (gh-101955).
    """
    found = [
        (path.relative_to(ROOT).as_posix(), string)
        for package in ("annotation", "benchmarks", "learners", "server")
        for path in (ROOT / package).rglob("*.py")
        for string in strings(path.read_text(encoding="utf-8"))
        if POSSESSIVE_GROUP.search(string)
    ]
    assert found == []
