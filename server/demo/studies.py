"""Creating the demo's studies, their sign-ins, and their simulated nurses' answers."""

import random
import tomllib
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy.orm import Session

from annotation.db.actions import COMMAND_LINE
from annotation.db.database import Database
from annotation.db.short_transactions import Turns
from annotation.db.tables import Member, Role, Study
from annotation.files.formats.writing import write_table
from annotation.imports import ImportOptions, import_file
from annotation.labelling.answers import save_answer, skip
from annotation.labelling.checks.draw import Spread, draw_checks, plan_draw
from annotation.labelling.checks.serving import next_note
from annotation.labelling.queue import open_offers
from annotation.people import accounts, members
from annotation.study.extra_columns import approve
from annotation.study.settings import create_study
from learners.languages import LANGUAGES, Language
from learners.messages import all_of
from server.demo.wards import CHANGE, COLUMNS, WARDS, ward_notes
from server.home import Home

PHRASES = 230
BREADTHS = (0.2, 0.5, 0.8)
"""How often each of them ticks a borderline phrase."""
SLIPS = 0.04
SKIPS = 0.01
PATIENTS, CHECKS = 300, 300
"""Of the two wards, and the notes of theirs that are checked."""


def simulate_nurses(session: Session, study: Study, cue_file: Path) -> None:
    cues = tomllib.loads(cue_file.read_text("utf-8"))[study.language]
    for number, breadth in enumerate(BREADTHS, start=1):
        nurse = _simulated(session, study, number)
        # Under `ranker` the first gets all the test phrases, and the others then complete hers.
        study.plan = "ranker" if number == 1 else "corpus"
        for offer in open_offers(session, nurse, PHRASES):
            if random.random() < SKIPS:
                skip(offer)
                continue
            assert offer.phrase is not None
            save_answer(session, offer, _ticks(offer.phrase.text, cues, breadth))


def simulate_checks(session: Session, study: Study, cue_file: Path) -> None:
    """Have two simulated nurses read all the notes that are drawn."""
    cues = tomllib.loads(cue_file.read_text("utf-8"))[study.language]
    nurses = [_simulated(session, study, number) for number in (1, 2)]
    while nurses := [nurse for nurse in nurses[::-1] if next_note(session, nurse)]:
        for offer in open_offers(session, nurses[0], 1):
            assert offer.note is not None
            save_answer(session, offer, _ticks(offer.note.text or "", cues, BREADTHS[0]))


def _simulated(session: Session, study: Study, number: int) -> Member:
    nurse = Member(study_id=study.id, name=f"simulated-{number}", role="nurse", simulated=True)
    session.add(nurse)
    session.flush()
    return nurse


def _ticks(text: str, cues: dict[str, dict[str, list[str]]], breadth: float) -> list[str]:
    return [t for t in cues if random.random() < _chance(text.lower(), cues[t], breadth)]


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
        wards = [ward_study(database, language) for language in LANGUAGES]
        return _add_people(database, studies, wards)


def _invented_study(database: Database, language: Language) -> Study:
    with database.write() as session:
        study = create_study(session, f"invented-{language}", language)
    import_file(database, study, "notes", SAMPLES / f"notes-{language}.csv")
    import_file(database, study, "diagnoses", SAMPLES / "diagnoses.csv")
    with database.write() as session:
        simulate_nurses(session, session.get_one(Study, study.id), SAMPLES / "simulation.toml")
    return study


def ward_study(database: Database, language: Language) -> Study:
    """Create a study of dated notes of two wards, with a checked sample and a change to find."""
    with database.write() as session:
        study = create_study(session, f"wards-{language}", language)
    import_ward_notes(database, study)
    approve(Turns(database), study, "ward", WARDS[language], COMMAND_LINE)
    with database.write() as session:
        study = session.get_one(Study, study.id)
        plan = plan_draw(session, study, Spread("ward", CHANGE, monthly=True), CHECKS)
        draw_checks(session, study, plan, COMMAND_LINE)
        simulate_checks(session, study, SAMPLES / "simulation.toml")
    return study


def import_ward_notes(database: Database, study: Study, patients: int = PATIENTS) -> None:
    cues = tomllib.loads((SAMPLES / "simulation.toml").read_text("utf-8"))[study.language]
    samples = SAMPLES / f"notes-{study.language}.csv"
    with TemporaryDirectory() as folder:
        rows = ward_notes(study.language, samples, cues["pain"]["clear"], patients)
        write_table(path := Path(folder) / "wards.csv", COLUMNS, rows)
        import_file(database, study, "notes", path, ImportOptions(keep=["ward"]), name=path.name)


def _add_people(
    database: Database, studies: dict[str, Study], wards: list[Study]
) -> list[tuple[str, str, str]]:
    sign_ins = []
    with database.write() as session:
        for name, role, languages in PEOPLE:
            password = accounts.random_password()
            user = accounts.create_user(session, name, accounts.new_password(password))
            hers = [studies[code] for code in languages] + (wards if role == "lead" else [])
            for study in hers:
                members.add_member(session, session.get_one(Study, study.id), user, name, role)
            where = all_of(study.name for study in hers)
            sign_ins.append((name, password, f"{role} in {where}"))
    return sign_ins
