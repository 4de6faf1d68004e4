"""What a modeller would write in place of `icd train`. The other ICD-9 benchmarks run it.

Usage: python -m benchmarks.icd_peer NOTES DIAGNOSES [PROCESSES]
"""

import csv
import sys
from collections import defaultdict
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline

from learners.icd.labels import label_patients


def peer(processes: int = 1) -> Pipeline:
    return make_pipeline(
        TfidfVectorizer(sublinear_tf=True),
        OneVsRestClassifier(LogisticRegression(C=10, max_iter=1000), n_jobs=processes),
    )


def by_patient(path: str, column: str) -> dict[str, list[str]]:
    found = defaultdict(list)
    with Path(path).open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            found[row["patient_id"]].append(row[column])
    return found


if __name__ == "__main__":
    notes, codes = by_patient(sys.argv[1], "text"), by_patient(sys.argv[2], "icd9_code")
    texts = ["\n".join(notes[patient]) for patient in codes]
    peer(*map(int, sys.argv[3:])).fit(texts, label_patients(codes.values()))
