"""What a nurse's screen shows: the task, her progress and her last answer."""

from typing import Any

from sqlalchemy.orm import Session

from annotation.db.tables import Member, Offer
from annotation.labelling import answers
from annotation.labelling.practice import practice_done
from annotation.labelling.studio.config import task_data
from annotation.labelling.workload import own_share
from server.web.language import say


def task(session: Session, member: Member, offer: Offer) -> dict[str, Any]:
    """Give an offer as her screen shows it, with what she has said of it so far."""
    said, settled = answers.earlier(session, offer), answers.settled_topics(session, offer)
    data = task_data(member.study, offer, settled)
    return {
        "data": {name: say(text) for name, text in data.items()},
        "isNote": offer.is_check,
        "isOpen": offer.state == "open",
        "was": said.ticks,
        "settled": sorted(settled),
        "unsure": said.unsure,
    }


def counter(session: Session, member: Member) -> dict[str, Any]:
    """Count a nurse's answers so far and, during the practice round, give her place in it."""
    done = practice_done(session, member.study, member)
    return {
        "answered": answers.answered_count(session, member),
        "practice": None if done is None else f"{done + 1}/{member.study.practice_size}",
    }


def progress(session: Session, member: Member, last: answers.Earlier | None) -> dict[str, Any]:
    """Give her counter, how far her own share has come, and the line of her last answer."""
    counted, share = counter(session, member), own_share(session, member)
    return {
        **counted,
        "share": share._asdict() if share.total and not counted["practice"] else None,
        "last": last and {"text": last.text, "ticks": last.ticks},
    }
