"""Who can sign in, and their parts in studies."""

import hashlib
import secrets
import unicodedata
from datetime import timedelta
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import delete, select
from sqlalchemy.orm import Session, joinedload

from annotation.tables import Member, Offer, Role, SignIn, Study, User, now
from learners.errors import WardrankError

SHORTEST_PASSWORD = 8
SIGN_IN_LASTS = timedelta(hours=14)
"""A long shift, with room to spare."""

_hasher = PasswordHasher()


def plain_name(name: str) -> str:
    """The form in which names are compared: `Äijälä ` and `äijälä` are one person."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def random_password() -> str:
    # No characters that are easily mistaken for each other.
    alphabet = "abcdefghjkmnpqrstuvwxyz23456789"
    return "-".join("".join(secrets.choice(alphabet) for _ in range(5)) for _ in range(3))


def find_user(session: Session, name: str) -> User | None:
    return session.scalar(select(User).filter_by(name=plain_name(name)))


def create_user(session: Session, name: str, password: str) -> User:
    if not (name.isprintable() and 0 < len(plain_name(name)) <= 100):
        raise WardrankError("A name has 1 to 100 characters, on one line.")
    user = User(name=plain_name(name), password_hash=_hash(password))
    session.add(user)
    session.flush()
    return user


def set_password(session: Session, user: User, password: str) -> None:
    user.password_hash = _hash(password)
    session.execute(delete(SignIn).filter_by(user_id=user.id))


def find_member(session: Session, study: Study, name: str) -> Member | None:
    members = session.scalars(select(Member).filter_by(study_id=study.id))
    return next((m for m in members if plain_name(m.name) == plain_name(name)), None)


def add_member(session: Session, study: Study, user: User, name: str, role: Role) -> Member:
    """Give a user a role. A nurse who has answers in the study already goes on from them."""
    member = find_member(session, study, name)
    if member is None:
        member = Member(study_id=study.id, name=unicodedata.normalize("NFC", name).strip())
    elif member.user_id is not None:
        raise WardrankError(f"{member.name} is a {member.role} in '{study.name}' already.")
    elif member.role != role:
        # A former lead has seen the others' answers, and could not label blind.
        raise WardrankError(
            f"{member.name} has been a {member.role} in '{study.name}'. "
            "A person has one role in a study."
        )
    member.role, member.user_id = role, user.id
    session.add(member)
    session.flush()
    return member


def remove_member(session: Session, study: Study, name: str) -> None:
    """End a person's access to a study. Her answers stay, and the places she held are freed."""
    member = find_member(session, study, name)
    if member is None or member.user_id is None:
        raise WardrankError(f"Nobody called '{name}' has access to '{study.name}'.")
    member.user_id = None
    session.execute(delete(Offer).filter_by(member_id=member.id, state="open"))


def memberships(session: Session, user_id: int) -> list[Member]:
    query = select(Member).filter_by(user_id=user_id).options(joinedload(Member.study))
    return sorted(session.scalars(query), key=lambda member: member.study.name)


def check_password(user: User | None, password: str) -> bool:
    """Takes as long for an unknown name, so that the time does not tell who has an account."""
    try:
        _hasher.verify(user.password_hash if user else _decoy(), _composed(password))
    except VerificationError:
        return False
    return user is not None


def begin_sign_in(session: Session, user_id: int) -> str:
    token = secrets.token_urlsafe(32)
    session.execute(delete(SignIn).where(SignIn.expires_at < now()))
    session.add(
        SignIn(user_id=user_id, token_hash=_digest(token), expires_at=now() + SIGN_IN_LASTS)
    )
    return token


def signed_in_user(session: Session, token: str) -> User | None:
    live = (SignIn.token_hash == _digest(token), SignIn.expires_at > now())
    return session.scalar(select(User).join(SignIn).where(*live))


def end_sign_in(session: Session, token: str) -> None:
    session.execute(delete(SignIn).filter_by(token_hash=_digest(token)))


def _hash(password: str) -> str:
    if len(password) < SHORTEST_PASSWORD:
        raise WardrankError(f"A password needs at least {SHORTEST_PASSWORD} characters.")
    return _hasher.hash(_composed(password))


def _composed(password: str) -> str:
    return unicodedata.normalize("NFC", password)


@cache
def _decoy() -> str:
    return _hash(random_password())


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
