"""Telling a reading from an identifier, by what stands around the number."""

import re

from annotation.privacy.lexicon import words

_UNIT = re.compile(
    r" ?(?:%|°|/ ?[^\W\d_]|x ?10|(?:[mµμunk]?g|[mµμud]?l|mcg|[mµμu]?mol|meq|mmhg|cmh2o|kpa|"
    r"kcal|[mc]m|m?iu|ui|u|ky|yks\w*|units?|cfu|copies|cells|bpm|min|h|hrs?|hours?|days?|weeks?|"
    r"months?|years?|yrs?|y|yo|v|vuot\w+|vrk|kertaa|times|steps|platelets|leu[ck]ocytes)\b)",
    re.IGNORECASE,
)
_LABEL = re.compile(r"([^\W_]+)(?: (?:trend|levels?|was|were|is))?[ :=]{1,3}$")


def has_unit(text: str, end: int) -> bool:
    return bool(_UNIT.match(text, end))


def is_labelled(text: str, start: int) -> bool:
    """Whether the name of a test stands before it, as in "CK 345-678-1234"."""
    label = _LABEL.search(text, max(0, start - 24), start)
    return bool(label and label[1].lower() in words("readings"))
