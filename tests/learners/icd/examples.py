"""Small invented cohorts, in which one word gives each of three groups away."""

import csv

import numpy as np

from learners.icd.classifier import train_classifiers
from learners.icd.documents import read_documents
from learners.icd.labels import label_patients
from learners.icd.recipes import Settings

CODES = {"390-459": "4280", "460-519": "486", "V-E": "V1582"}
CUES = {
    "en": {"390-459": "oedema", "460-519": "pneumonia", "V-E": "smoker"},
    "fi": {"390-459": "turvotusta", "460-519": "keuhkokuume", "V-E": "tupakoi"},
}
FILLERS = {
    "en": ["slept", "ate", "walked", "visited", "washed", "quiet", "awake", "lunch", "drank"],
    "fi": ["nukkui", "söi", "käveli", "omaiset", "pesty", "virkeä", "hereillä", "lounas", "joi"],
}


def invented(patients=40, language="en", seed=0):
    """Each patient's notes, and her codes. All have hypothyroidism, which so cannot be learned."""
    random = np.random.default_rng(seed)
    notes, codes = [], []
    for _ in range(patients):
        groups = [group for group in CODES if random.random() < 0.5]
        words = [*random.choice(FILLERS[language], 6), *(CUES[language][g] for g in groups)]
        notes.append([" ".join(random.permutation(words)) + "."])
        codes.append({"2449", *(CODES[group] for group in groups)})
    return notes, codes


def trained(notes, codes, recipes=("default",), language="en", **settings):
    documents = read_documents(notes, language, recipes)
    labels = label_patients(codes)
    return list(train_classifiers(documents, labels, recipes, Settings(language, **settings)))


def predicted(classifier, notes):
    return classifier.predict(read_documents(notes, classifier.language, [classifier.recipe]))


def write_cohort(folder, notes, codes):
    """The paths of a notes file and a diagnoses file. Patients are p00, p01 and so on."""
    tables = {
        "notes.csv": [
            ("patient_id", "note_id", "text"),
            *(
                (f"p{p:02}", f"p{p:02}-{n}", text)
                for p, own in enumerate(notes)
                for n, text in enumerate(own)
            ),
        ],
        "diagnoses.csv": [
            ("patient_id", "icd9_code"),
            *((f"p{p:02}", code) for p, own in enumerate(codes) for code in sorted(own)),
        ],
    }
    for name, rows in tables.items():
        with (folder / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    return [folder / name for name in tables]
