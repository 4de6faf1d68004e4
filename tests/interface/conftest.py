import re

import pandas as pd
import pytest

import wardrank
from tests.making import NURSES, by_subject, invented_notes

TOPICS = ["breathing", "circulation", "pain"]


@pytest.fixture(scope="session")
def notes():
    texts = invented_notes(24, 6)
    rows = [(patient, f"n-{patient}", f"Status:\n{text}") for patient, text in texts.items()]
    return pd.DataFrame(rows, columns=["patient_id", "note_id", "text"])


@pytest.fixture(scope="session")
def labels(notes):
    """Half of the patients are the test. The third nurse takes mood for pain in some."""
    rows = []
    for p, (patient, note, text) in enumerate(notes.itertuples(index=False)):
        for line in re.finditer("The.+", text):
            phrase = (f"{p}.{line.start()}", patient, note, *line.span(), line[0])
            for nurse in NURSES:
                broadly = nurse == "c" and p % 3 == 0
                ticks = by_subject(line[0].replace("mood", "pain") if broadly else line[0])
                side = "test" if p % 2 else "train"
                rows.append([*phrase, side, nurse, *(int(topic in ticks) for topic in TOPICS)])
    where = ["phrase_id", "patient_id", "note_id", "start", "end", "text", "split"]
    return pd.DataFrame(rows, columns=[*where, "annotator", *TOPICS])


@pytest.fixture(scope="session")
def ranker(labels, notes):
    return wardrank.train_ranker(labels, "en", notes=notes, examples="default")
