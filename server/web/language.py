"""The language of a page, and saying messages, numbers and times in it."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any, cast
from zoneinfo import ZoneInfo, available_timezones

from babel.support import NullTranslations
from flask import Flask, Response, after_this_request, g, request
from flask_babel import Babel, Domain, format_date, format_datetime, get_locale, gettext, refresh
from flask_login import current_user
from jinja2 import pass_context
from jinja2.runtime import Context

from learners.languages import LANGUAGES, Language
from server.translations import number, translate, translations

COOKIE = "wardrank-language"
ZONE_COOKIE = "wardrank-zone"
"""`pages.js` sets it, from the sign-in page on."""

_zones = cache(available_timezones)


class _Catalogues(Domain):  # type: ignore[misc]
    def get_translations(self) -> NullTranslations:
        return translations(page_language())


def install(app: Flask) -> None:
    Babel(app, locale_selector=_choose).domain_instance = _Catalogues()
    pages = app.jinja_env
    pages.globals.update(page_language=page_language, say=say)
    pages.policies["ext.i18n.trimmed"] = True
    # With the context, Jinja cannot say a constant once, while compiling, for every language.
    pages.finalize = pass_context(lambda _, value: say(value))
    for name in ("gettext", "ngettext", "pgettext", "npgettext"):
        pages.globals[name] = _saying_values(pages.globals[name])
    filters: dict[str, Callable[..., str]] = {
        "grouped": lambda value: number(value, ",", page_language()),
        "decimals": _decimals,
        "percent": lambda value: number(value, ".0%", page_language()),
        "share": lambda value: number(value, ".1%", page_language()),
        "moment": moment,
        "as_written": as_written,
        # Translators: a pattern for a date, in the letters of Unicode's CLDR.
        "day": lambda day: format_date(day, gettext("yyyy-MM-dd")),
    }
    pages.filters.update({name: _at_each_view(apply) for name, apply in filters.items()})


def page_language() -> Language:
    return cast(Language, get_locale().language)


def as_language(code: str | None) -> Language | None:
    return next((language for language in LANGUAGES if language == code), None)


def browser_language(fallback: Language | None = None) -> Language:
    """The one last used in this browser, or the fallback, or the one that the browser asks for."""
    asked = as_language(request.accept_languages.best_match(["en", "fi"]))
    return as_language(request.cookies.get(COOKIE)) or fallback or asked or "en"


def keep_in_browser(language: Language) -> None:
    @after_this_request
    def set_cookie(response: Response) -> Response:
        response.set_cookie(
            COOKIE,
            language,
            max_age=timedelta(days=400),
            secure=request.is_secure,
            httponly=True,
            samesite="Lax",
        )
        return response


def address_a_guest(language: Language) -> None:
    """This page is for whoever is at the browser, who need not be the one who is signed in."""
    g.setdefault("guest_language", language)
    refresh()


def say(text: str) -> str:
    """A message in the page's language. Whatever a template prints goes through this."""
    return translate(text, page_language())


def moment(when: datetime) -> str:
    """Say the time of an event, which is kept in UTC, in the zone that the browser has named."""
    zone = request.cookies.get(ZONE_COOKIE, "")
    if zone not in _zones():
        return f"{as_written(when)} UTC"
    return as_written(when.replace(tzinfo=UTC).astimezone(ZoneInfo(zone)).replace(tzinfo=None))


def as_written(when: datetime, has_clock: bool = True) -> str:
    """Say a time in no other zone. A note's own time is the ward's, wherever it is read."""
    # Translators: a pattern for a date and a time, in the letters of Unicode's CLDR.
    pattern = gettext("yyyy-MM-dd HH:mm") if has_clock else gettext("yyyy-MM-dd")
    return str(format_datetime(when, pattern, rebase=False))


def _decimals(value: float, places: int = 2) -> str:
    return number(value, f"z.{places}f", page_language())


def _choose() -> str:
    if request.path.startswith("/api/"):
        return "en"
    if "guest_language" in g:
        return str(g.guest_language)
    if not current_user.is_authenticated:
        return browser_language()
    if member := g.get("member"):
        of_study = member.study.language if member.role == "nurse" else None
    else:
        of_study = current_user.study_language
    return str(current_user.language or of_study or browser_language())


def _saying_values(look_up: Any) -> Callable[..., str]:
    @pass_context
    def said(context: Context, /, *words: Any, **values: Any) -> Any:
        return look_up(context, *words, **{k: say(v) for k, v in values.items()})

    return said


def _at_each_view(apply: Callable[..., str]) -> Callable[..., str]:
    return pass_context(lambda _, *values, **named: apply(*values, **named))
