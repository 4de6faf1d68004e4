"""Hiding the rows of an import that is being written, or has been withdrawn, from every query.

This covers all that goes through a session. `session.connection()` sees every row.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from sqlalchemy import select
from sqlalchemy.orm import LoaderCriteriaOption, ORMExecuteState, Session, with_loader_criteria

from annotation.db.tables import Import, Imported

_HIDDEN = select(Import.id).where((Import.state == "writing") | (Import.state == "withdrawn"))


def hide_unpublished(query: ORMExecuteState) -> None:
    """For the `do_orm_execute` event."""
    if not query.is_insert and (hidden := hidden_imports(query.session)):
        query.statement = query.statement.options(_without(*hidden))


@lru_cache(maxsize=16)
def _without(*hidden: int) -> LoaderCriteriaOption:
    """Made once, since a preview may wait for hours while nurses answer."""
    return with_loader_criteria(
        Imported,
        lambda table: table.import_id.not_in(hidden),
        include_aliases=True,
        propagate_to_loaders=False,
    )


def hidden_imports(session: Session) -> list[int]:
    """Gives the ids of the hidden imports. They are looked up once in a transaction."""
    if "hidden" not in session.info:
        session.info["hidden"] = list(session.connection().scalars(_HIDDEN))
    seen = session.info.get("seen", ())
    return [] if seen is None else [one for one in session.info["hidden"] if one not in seen]


def refresh_hidden_imports(session: Session) -> None:
    """Look the hidden imports up anew. Call it after changing an import's state."""
    session.flush()
    session.info.pop("hidden", None)


@contextmanager
def including_unpublished(session: Session, *imports: int) -> Iterator[Session]:
    """Show these imports' rows too or, if none is named, every row."""
    before = session.info.get("seen", ())
    session.info["seen"] = imports or None
    try:
        yield session
    finally:
        session.info["seen"] = before
