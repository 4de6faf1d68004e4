"""The gettext catalogues, and saying a message or a number in a language."""

import io
from functools import cache
from importlib import resources
from typing import Any

from babel import numbers
from babel.messages import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from babel.support import NullTranslations, Translations

from learners.languages import Language
from learners.messages import Filler, Message


@cache
def catalogue(language: Language) -> Catalog:
    with resources.files(__name__).joinpath(f"{language}.po").open("rb") as file:
        return read_po(file)


@cache
def translations(language: Language) -> NullTranslations:
    """Compiled when first needed, so that no stale file can stand in for the catalogue."""
    if language == "en":
        return NullTranslations()
    compiled = io.BytesIO()
    write_mo(compiled, catalogue(language))
    compiled.seek(0)
    return Translations(compiled)


def translate(text: str, language: Language) -> str:
    """Anything but a message that the catalogue has stays as it is, such as an old audit entry."""
    if language == "en" or not isinstance(text, Message):
        return text
    match _english(language).get(text.code):
        case str(english):
            template = translations(language).pgettext(text.code, english)
        case (one, many):
            template = translations(language).npgettext(text.code, one, many, text.values["count"])
        case _:
            return text
    return _Translator(language).vformat(str(template), (), text.values)


def number(value: float, spec: str, language: Language) -> str:
    """Python rounds it, so that a figure has the same digits in every language and export."""
    return format(value, spec).translate(_symbols(language))


class _Translator(Filler):
    def __init__(self, language: Language) -> None:
        self.language = language

    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, int | float):
            return number(value, format_spec, self.language)
        return super().format_field(translate(value, self.language), format_spec)


@cache
def _english(language: Language) -> dict[str | None, Any]:
    return {entry.context: entry.id for entry in catalogue(language)}


@cache
def _symbols(language: Language) -> dict[int, str]:
    return str.maketrans(
        {
            ",": numbers.get_group_symbol(language),
            ".": numbers.get_decimal_symbol(language),
            "-": numbers.get_minus_sign_symbol(language),
            "%": numbers.format_percent(0, locale=language).removeprefix("0"),
        }
    )
