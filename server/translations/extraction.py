"""Finding what pages can say. `python -m server.translations.extraction` updates the catalogue."""

from pathlib import Path

from babel.messages import Catalog
from babel.messages.extract import DEFAULT_KEYWORDS, extract_from_dir
from babel.messages.pofile import write_po

from server.translations import catalogue

ROOT = Path(__file__).parents[2]
KEYWORDS = DEFAULT_KEYWORDS | {"Message": ((1, "c"), 2), "counted": ((1, "c"), 2, 3)}


def extract() -> Catalog:
    found = Catalog()
    for package in ("annotation", "learners", "server"):
        for _, _, english, comments, code in extract_from_dir(
            ROOT / package,
            [("**.py", "python"), ("templates/**.html", "jinja2.ext:babel_extract")],
            {
                "templates/**.html": {
                    "trimmed": "true",
                    "newstyle_gettext": "true",
                    "silent": "false",
                }
            },
            KEYWORDS,
            comment_tags=["Translators:"],
        ):
            found.add(english, auto_comments=comments, context=code)
    return found


def write(entries: Catalog) -> None:
    with Path(__file__).with_name(f"{entries.locale}.po").open("wb") as file:
        write_po(file, entries, width=100, no_location=True, sort_output=True, ignore_obsolete=True)


if __name__ == "__main__":
    finnish = catalogue("fi")
    finnish.update(extract(), no_fuzzy_matching=True, update_creation_date=False)
    write(finnish)
