"""The lead's overview with 10,000 and with 100,000 answers, as new ones keep arriving.

Usage: python -m benchmarks.overview [--answers 100000]
"""

import argparse
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

from sqlalchemy import insert, select, update

from annotation.db.database import Database
from annotation.db.tables import DEFAULT_PANEL, Answer, Phrase, Study, now
from server.home import Home
from tests.making import NURSES, answer_next, by_subject, invented_notes, make_study, member
from tests.running import Server, Visitor

REPEATS = 100


def create_study(database: Database, answers: int) -> Study:
    complete = answers // DEFAULT_PANEL
    with database.write() as session:
        study = make_study(session, f"s{answers}", notes=invented_notes(complete // 50 + 4, 50))
        phrases = select(Phrase.id, Phrase.text).filter_by(study_id=study.id).order_by(Phrase.lot)
        rows = session.execute(phrases.limit(complete)).all()
        nurses = [member(session, study, name).id for name in NURSES]
        given = [
            {"phrase_id": phrase, "member_id": nurse, "ticks": by_subject(text)}
            | {"asked": list(study.topic_keys)}
            for phrase, text in rows
            for nurse in nurses
        ]
        session.execute(insert(Answer), given)
        done = {"answer_count": DEFAULT_PANEL, "chosen": "random", "opened_at": now()}
        session.execute(update(Phrase), [{"id": phrase, **done} for phrase, _ in rows])
    return study


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, default=100_000)
    most = parser.parse_args().answers
    with ExitStack() as stack:
        home = Home.at(Path(stack.enter_context(tempfile.TemporaryDirectory())) / "home")
        database = stack.enter_context(closing(Database(home.database)))
        studies = [create_study(database, answers) for answers in (most // 10, most)]
        server = stack.enter_context(closing(Server(home)))
        leads = [stack.enter_context(closing(Visitor(server, f"{s.name}-lead"))) for s in studies]
        seconds: list[list[float]] = [[], []]
        for _ in range(REPEATS):
            for study, lead, times in zip(studies, leads, seconds, strict=True):
                with database.write() as session:
                    answer_next(session, member(session, study, "a"))
                began = time.perf_counter()
                lead.get(f"/studies/{study.name}/").raise_for_status()
                times.append(time.perf_counter() - began)
        first = [lead.landing.elapsed.total_seconds() for lead in leads]
    for name, (small, large) in (("Each view", map(median, seconds)), ("First view", first)):
        print(f"{name}: {1000 * small:.0f} ms and {1000 * large:.0f} ms, {large / small:.1f} times")


if __name__ == "__main__":
    main()
