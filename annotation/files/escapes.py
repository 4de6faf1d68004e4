r"""Line breaks that an export has written out as `\n`, told from a path's backslashes.

Python's own codec would also take the `\n` of `C:\notes` and the `\t` of `ja\tai`.
"""

import re

_BREAK = r"(?:\\{1,2}r)?\\{1,2}n"
# No word of a path starts so. "y\n" is a question on a form.
_SURE = re.compile(rf"(?<!\b[yY]){_BREAK}(?![a-zåäö\d_])|\\r\\n")
# Some type a backslash for a slash: "day\night".
_LIKELY = re.compile(rf"(?<!\b[yY]){_BREAK}(?!o\b|eg\b|ight|oon|ausea|urs|eck|asal|ormal)")
_DRIVE = re.compile(r"(?<!\w)(?:(?![SOAP]:\\n)[A-Za-z]:\\|\\\\\w|\.\\[^nr]|%\w+%\\)")
_FOLDERS = re.compile(r"\\[^nrtu\"\\]|\.(?:txt|pdf|docx?|xlsx?|csv|rtf|jpe?g|png)\b")
_TOKEN = re.compile(r"\S+")
_LETTER = re.compile(r"\\u([\da-fA-F]{4})")
_TAB = re.compile(r"\\t(?![a-zåäö])")


def without_escapes(text: str) -> str:
    if "\\" not in text:
        return text
    plain = _SURE.sub("\n", text)
    # An export that writes line breaks out leaves no real one.
    if plain != text or not ("\n" in text.strip() or _DRIVE.search(text)):
        plain = _TOKEN.sub(_unless_path, plain)
    return plain


def _unless_path(found: re.Match[str]) -> str:
    if "\\" not in (token := found[0]) or _DRIVE.search(token) or _FOLDERS.search(token):
        return token
    token = _TAB.sub("\t", _LIKELY.sub("\n", token))
    return _LETTER.sub(lambda letter: chr(int(letter[1], 16)), token)
