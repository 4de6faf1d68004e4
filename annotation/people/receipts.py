"""Which forms have been acted on, and what was answered."""

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from annotation.db.tables import Receipt, now
from annotation.people.accounts import SIGN_IN_LASTS


def find_receipt(session: Session, form: str) -> Receipt | None:
    return session.scalar(select(Receipt).filter_by(form=form))


def claim(session: Session, form: str, request: str) -> bool:
    """Note that this request acts on the form. False if another one has."""
    if receipt := find_receipt(session, form):
        return receipt.request == request
    # A form can be sent only for as long as the sign-in lasts that its page was shown to.
    session.execute(delete(Receipt).where(Receipt.created_at < now() - SIGN_IN_LASTS))
    session.add(Receipt(form=form, request=request))
    return True


def keep_reply(session: Session, form: str, reply: bytes) -> None:
    session.execute(update(Receipt).filter_by(form=form).values(reply=reply))


def give_up(session: Session, form: str) -> None:
    """Let the form be acted on again."""
    session.execute(delete(Receipt).filter_by(form=form))
