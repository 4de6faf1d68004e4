"""Creating the demo's studies and sign-ins."""

from contextlib import closing
from pathlib import Path

from annotation.db.database import Database
from annotation.db.tables import Role
from annotation.imports import import_diagnoses, import_notes
from annotation.people import accounts, members
from annotation.study.settings import create_study
from learners.languages import LANGUAGES
from server.demo.simulation import simulate_nurses
from server.home import Home

SAMPLES = Path(__file__).parent / "samples"

PEOPLE: tuple[tuple[str, Role, tuple[str, ...]], ...] = (
    ("lead", "lead", ("en", "fi")),
    ("modeller", "modeller", ("en", "fi")),
    *((f"nurse{n}", "nurse", ("en",)) for n in (1, 2, 3)),
    *((f"hoitaja{n}", "nurse", ("fi",)) for n in (1, 2, 3)),
)


def create_demo(home: Home) -> list[tuple[str, str, str]]:
    """Returns each sign-in's name, password and role."""
    sign_ins = []
    with closing(Database(home.database)) as database, database.write() as session:
        studies = {}
        for language in LANGUAGES:
            study = studies[str(language)] = create_study(session, f"invented-{language}", language)
            import_notes(session, study, SAMPLES / f"notes-{language}.csv")
            import_diagnoses(session, study, SAMPLES / "diagnoses.csv")
            simulate_nurses(session, study, SAMPLES / "simulation.toml")
        for name, role, languages in PEOPLE:
            password = accounts.random_password()
            user = accounts.create_user(session, name, accounts.new_password(password))
            for code in languages:
                members.add_member(session, studies[code], user, name, role)
            where = " and ".join(studies[code].name for code in languages)
            sign_ins.append((name, password, f"{role} in {where}"))
    return sign_ins
