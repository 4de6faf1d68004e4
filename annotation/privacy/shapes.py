"""A text's shape, in which a finder sees at a glance that it has nothing to look for."""


def _class_of(character: str) -> str:
    if character.isdigit():
        return "0"
    if character.isspace():
        return " "
    return "." if character in "./-" else "A" if character.isupper() else "a"


_CLASSES = "".join(_class_of(chr(code)) for code in range(256)).encode()


def has_shape(text: str, *shapes: bytes) -> bool:
    """In a shape, `0` is a digit, `A` a capital, `.` one of `./-`, and `a` the rest but spaces.

    This is several times quicker than a regular expression's pass over the text.
    """
    return any(map(text.encode("latin-1", "replace").translate(_CLASSES).__contains__, shapes))
