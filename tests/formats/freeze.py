"""Write a new format's fixtures, from invented notes: `python -m tests.formats.freeze FOLDER`."""

import gzip
import json
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from annotation.db.database import Database
from annotation.db.tables import User
from annotation.exports.backups import back_up
from annotation.exports.outgoing import Outgoing
from annotation.exports.snapshots.release import request_release, work_on
from annotation.exports.tables import table_rows
from annotation.files.formats.writing import write_table
from annotation.findings.scoring import score_now
from annotation.imports import import_file
from annotation.labelling.answers import save_answer, skip
from annotation.labelling.disagreements import open_answers, rule
from annotation.labelling.queue import open_offers
from annotation.labelling.unsure import mark_unsure
from annotation.study.counting import set_present
from annotation.study.guidelines import TopicText, revise
from annotation.training import icd as icd_training
from annotation.training import ranker
from annotation.training.runs import latest_model, latest_run
from server.cli import main
from tests.checking import check_next, draw
from tests.formats.contents import model_output, study_contents
from tests.learners.icd.examples import invented, write_cohort
from tests.making import NURSES, answer_next, by_subject, invented_notes, make_study, member

ICD_RECIPES = ("tags-cnn", "doc2vec-mlp", "lda-mlp")


def fill(database, folder):
    notes, codes = invented(24)
    texts = zip(invented_notes(24, 3).values(), notes, strict=True)
    both = {f"p{n:02}": f"{first}\nYö 😀 {second}" for n, (first, [second]) in enumerate(texts)}
    both["p00"] += "\nSeen by Dr Holmberg on 13/03/2026."
    with database.write() as session:
        study = make_study(session, notes=both)
        import_file(session, study, "diagnoses", write_cohort(folder, notes, codes)[1])
        set_present(session, study, ["pain"])
        a, b, c = (member(session, study, name) for name in NURSES)
        draw(session, study, 12)
        for nurse in (a, b):
            check_next(session, nurse, 12)
        session.get_one(User, a.user_id).language = "fi"
        offers = answer_next(session, a, 40)
        save_answer(session, offers[0], ["breathing", "pain"])
        mark_unsure(session, offers[1], "Is this of today?")
        same = {
            t.key: TopicText(t.label, t.description, ", ".join(t.examples), t.key == "pain")
            for t in study.topics
        }
        revise(session, study, "Read each phrase twice.", same, "ward-lead")
        answer_next(session, b, 40)
        answer_next(session, c, 35, lambda text: by_subject(text.replace("slept", "pain")))
        skip(open_offers(session, c, 2)[0])
        open_answers(session, study, [offers[0].phrase_id], "ward-lead")
        rule(session, study, offers[0].phrase, ["pain"], "Talked over.", "ward-lead")
        request_release(session, member(session, study, "lead"), "v1")
    ranker.retrain(database, study.id)
    icd_training.retrain(database, study.id, "cpu")
    score_now(database, study.id)
    work_on(database, study.id)


def freeze(target, folder):
    with closing(Database(folder / "database")) as database:
        fill(database, folder)
        with database.write() as session:
            expected = {"study": study_contents(session)}
            for kind in ("ranker", "icd"):
                (target / f"{kind}-default.model").write_bytes(latest_model(session, 1, kind))
            write_table(folder / "labels.csv", *table_rows(Outgoing(session, 1, "lead"), "labels"))
            # It takes megabytes, so it is kept once.
            latest_run(session, 1, kind="icd").model = None
        database.scrub()
        back_up(database, folder / "backup", "ward-lead")
    for name in ("database", "backup"):
        (target / f"{name}.gz").write_bytes(gzip.compress((folder / name).read_bytes()))
    commands = {"ranker-paper": f"rank train {folder}/labels.csv --recipe paper"}
    for recipe in ICD_RECIPES:
        files = f"{folder}/notes.csv {folder}/diagnoses.csv"
        commands[f"icd-{recipe}"] = f"icd train {files} --recipe {recipe} --lda-topics 3"
    for name, command in commands.items():
        arguments = [*command.split(), "--language", "en", "-o", f"{target}/{name}.model"]
        main(arguments, standalone_mode=False)
    expected |= {path.name: model_output(path) for path in sorted(target.glob("*.model"))}
    (target / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    (target := Path(sys.argv[1])).mkdir()
    with TemporaryDirectory() as folder:
        freeze(target, Path(folder))
