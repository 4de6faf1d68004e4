"""People's parts in studies."""

from sqlalchemy import Select, delete, select
from sqlalchemy.orm import Session, joinedload

from annotation.db import audit
from annotation.db.actions import Action
from annotation.db.statements import built_once
from annotation.db.tables import ApiToken, Departure, Invitation, Member, Offer, Role, Study, User
from annotation.people.accounts import checked_person, delete_user, end_sign_ins, plain_name
from learners.errors import WardrankError
from learners.languages import Language
from learners.messages import Message, joined

ROLE_NAMES: dict[Role, Message] = {
    "nurse": Message("role.nurse", "nurse"),
    "lead": Message("role.lead", "lead"),
    "modeller": Message("role.modeller", "modeller"),
}


def with_role(name: str, role: Role) -> Message:
    return joined([name, ROLE_NAMES[role]], ": ")


def members_of(session: Session, study: Study) -> list[Member]:
    members = session.scalars(select(Member).filter_by(study_id=study.id))
    return sorted(members, key=lambda member: plain_name(member.name))


def nurses_of(session: Session, study: Study) -> list[Member]:
    return [member for member in members_of(session, study) if member.role == "nurse"]


def find_member(session: Session, study: Study, name: str) -> Member | None:
    members = members_of(session, study)
    return next((m for m in members if plain_name(m.name) == plain_name(name)), None)


def memberships(session: Session, user_id: int) -> list[Member]:
    return sorted(session.scalars(_parts(user_id)), key=lambda member: member.study.name)


@built_once
def _parts(user_id: int) -> Select[Member]:
    return select(Member).filter_by(user_id=user_id).options(joinedload(Member.study))


def language_of(session: Session, user: User) -> Language | None:
    """Give the language stored for a user or, for one who is only a nurse, her study's."""
    if user.language:
        return user.language
    parts = memberships(session, user.id)
    return parts[0].study.language if {member.role for member in parts} == {"nurse"} else None


def ended_parts(session: Session, user_id: int) -> list[Member]:
    """The studies that a user has left without having been told."""
    query = select(Member).join(Departure).where(Departure.user_id == user_id)
    return list(session.scalars(query.options(joinedload(Member.study)).order_by(Departure.id)))


def note_as_told(session: Session, ended: list[Member]) -> None:
    session.execute(delete(Departure).where(Departure.member_id.in_(part.id for part in ended)))


def may_create_study(session: Session, user_id: int) -> bool:
    """Tell whether a user may create a study: any lead may, also one with no study yet."""
    leads = any(member.role == "lead" for member in memberships(session, user_id))
    return leads or session.get_one(User, user_id).founder


def check_role_is_free(session: Session, study: Study, name: str, role: Role) -> Member | None:
    """Check that a name can have a role, and give any former member whose place it takes up."""
    member = find_member(session, study, name)
    if member is not None and member.user_id is not None:
        raise WardrankError(
            "people.member_already",
            "{name} is a {role} in '{study}' already.",
            name=member.name,
            role=ROLE_NAMES[member.role],
            study=study.name,
        )
    if member is not None and member.role != role:
        # A former lead has seen the others' answers, and could not label blind.
        raise WardrankError(
            "people.other_role",
            "{name} has been a {role} in '{study}'. A person has one role in a study.",
            name=member.name,
            role=ROLE_NAMES[member.role],
            study=study.name,
        )
    return member


def add_member(
    session: Session,
    study: Study,
    user: User,
    name: str,
    role: Role,
    actor: str = audit.COMMAND_LINE,
) -> Member:
    """Give a user a role. A nurse who has answers in the study already goes on from them."""
    member = check_role_is_free(session, study, name, role)
    member = member or Member(study_id=study.id, name=checked_person(name), role=role)
    member.user_id, user.founder = user.id, False
    session.add(member)
    session.flush()
    session.execute(delete(Departure).filter_by(member_id=member.id))
    audit.record(session, study.id, actor, Action.GAVE_A_ROLE, with_role(member.name, role))
    return member


def remove_member(
    session: Session, study: Study, name: str, actor: str = audit.COMMAND_LINE
) -> None:
    """End a person's access to a study. Her answers stay, and the places she held are freed."""
    member = find_member(session, study, name)
    if member is None or member.user_id is None:
        raise WardrankError(
            "people.no_access",
            "Nobody called '{name}' has access to '{study}'.",
            name=name,
            study=study.name,
        )
    user_id, member.user_id = member.user_id, None
    end_sign_ins(session, user_id)
    session.execute(delete(Offer).filter_by(member_id=member.id, state="open"))
    session.execute(delete(ApiToken).filter_by(member_id=member.id))
    session.execute(delete(Invitation).filter_by(study_id=study.id, inviter_id=user_id))
    if memberships(session, user_id):
        session.add(Departure(member_id=member.id, user_id=user_id))
    else:
        # Nobody could reset the password of an account with no study, so its name would be lost.
        password_hash = session.get_one(User, user_id).password_hash
        session.add(Departure(member_id=member.id, password_hash=password_hash))
        delete_user(session, user_id)
    audit.record(
        session, study.id, actor, Action.TOOK_A_ROLE_AWAY, with_role(member.name, member.role)
    )
