"""Creating the demo's studies, their sign-ins, and their simulated nurses' answers."""

import random
import tomllib
from contextlib import closing
from pathlib import Path

from sqlalchemy.orm import Session

from annotation.db.database import Database
from annotation.db.tables import Member, Role, Study
from annotation.imports import import_file
from annotation.labelling.answers import save_answer, skip
from annotation.labelling.queue import open_offers
from annotation.people import accounts, members
from annotation.study.settings import create_study
from learners.languages import LANGUAGES, Language
from server.home import Home

PHRASES = 160
BREADTHS = (0.2, 0.5, 0.8)
"""How often each of them ticks a borderline phrase."""
SLIPS = 0.04
SKIPS = 0.01


def simulate_nurses(session: Session, study: Study, cue_file: Path) -> None:
    cues = tomllib.loads(cue_file.read_text("utf-8"))[study.language]
    for number, breadth in enumerate(BREADTHS, start=1):
        nurse = Member(study_id=study.id, name=f"simulated-{number}", role="nurse", simulated=True)
        session.add(nurse)
        session.flush()
        for offer in open_offers(session, nurse, PHRASES):
            if random.random() < SKIPS:
                skip(offer)
                continue
            assert offer.phrase is not None
            text = offer.phrase.text.lower()
            ticks = [
                topic
                for topic in study.topic_keys
                if random.random() < _chance(text, cues[topic], breadth)
            ]
            save_answer(session, offer, ticks)


def _chance(text: str, cues: dict[str, list[str]], breadth: float) -> float:
    if any(cue in text for cue in cues["clear"]):
        return 1 - SLIPS
    return breadth if any(cue in text for cue in cues["borderline"]) else 0.0


SAMPLES = Path(__file__).parent / "samples"

PEOPLE: tuple[tuple[str, Role, tuple[str, ...]], ...] = (
    ("lead", "lead", ("en", "fi")),
    ("modeller", "modeller", ("en", "fi")),
    *((f"nurse{n}", "nurse", ("en",)) for n in (1, 2, 3)),
    *((f"hoitaja{n}", "nurse", ("fi",)) for n in (1, 2, 3)),
)


def create_demo(home: Home) -> list[tuple[str, str, str]]:
    """Returns each sign-in's name, password and role."""
    with closing(Database(home.database)) as database:
        studies = {str(language): _invented_study(database, language) for language in LANGUAGES}
        return _add_people(database, studies)


def _invented_study(database: Database, language: Language) -> Study:
    with database.write() as session:
        study = create_study(session, f"invented-{language}", language)
    import_file(database, study, "notes", SAMPLES / f"notes-{language}.csv")
    import_file(database, study, "diagnoses", SAMPLES / "diagnoses.csv")
    with database.write() as session:
        simulate_nurses(session, session.get_one(Study, study.id), SAMPLES / "simulation.toml")
    return study


def _add_people(database: Database, studies: dict[str, Study]) -> list[tuple[str, str, str]]:
    sign_ins = []
    with database.write() as session:
        for name, role, languages in PEOPLE:
            password = accounts.random_password()
            user = accounts.create_user(session, name, accounts.new_password(password))
            for code in languages:
                members.add_member(
                    session, session.get_one(Study, studies[code].id), user, name, role
                )
            where = " and ".join(studies[code].name for code in languages)
            sign_ins.append((name, password, f"{role} in {where}"))
    return sign_ins
