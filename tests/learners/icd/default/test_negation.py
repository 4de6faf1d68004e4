import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from learners.icd.default import model
from learners.icd.default.words import count_words, words_of
from learners.icd.documents import read_by_note
from learners.icd.groups import GROUPS
from learners.text.negation import without_denied
from tests.learners.icd.examples import CUES, invented, predicted, trained

LUNGS = GROUPS.index("460-519")
WRAPPED = "The patient slept well through the night and denies any\nchest pain. Ate well."


@pytest.mark.parametrize(
    ("language", "note", "left"),
    [
        ("en", "No fever. Cough.", "cough"),
        ("en", "No fever, pain in the chest", "pain in the chest"),
        ("en", "No fever, cough or rash. Slept", "slept"),
        ("en", "Denies fever, chills and nausea but has pain", "but has pain"),
        ("en", "Rash without fever and with oedema", "rash and with oedema"),
        ("en", "Fever: no\nCough: yes", "cough yes"),
        ("en", "Rash, pneumonia was ruled out", "rash"),
        ("en", "Fever was not seen overnight", "was"),
        ("en", "Non-smoker, pain free", ""),
        ("en", "Pneumonia cannot be ruled out", "pneumonia cannot be ruled out"),
        ("en", "No change in oedema", "no change in oedema"),
        ("en", "Gram negative, noted nodule", "gram negative noted nodule"),
        ("en", "Call if no urine", "call if no urine"),
        ("en", WRAPPED, "the patient slept well through the night and ate well"),
        ("en", "Rash: No  Cough: Yes", "cough yes"),
        ("en", "Cough: Yes Chest pain: No Rash: Yes", "cough yes rash yes"),
        ("en", "rash: no cough: yes", "cough yes"),
        ("en", "Skin: dry Rash: none", "skin dry"),
        ("en", "Rash|No|Cough|Yes|", "cough yes"),
        ("en", "Cough? Yes. Rash? No.", "cough yes"),
        ("en", "Rash:\nNo\nCough:\nYes", "cough yes"),
        ("en", "Rash - no", ""),
        ("en", "Skin: no rash  Chest: wheeze", "skin chest wheeze"),
        ("en", "Oedema:\nNo redness", "oedema"),
        ("en", "Denies: rash, cough and nausea but has pain", "but has pain"),
        ("en", "Denies:\n- rash\n- dry cough\nSlept", "slept"),
        ("en", "Denies:\nCough: yes", "cough yes"),
        ("en", "No signs of: rash, cough. Slept", "slept"),
        ("en", "Pain denied: sleeping", "sleeping"),
        ("en", "No evid. of rash. Neg. for cough, nausea", ""),
        ("en", "Found to be negative for HIV", "found to be"),
        ("en", "Sepsis needs to be ruled out", "sepsis needs to be ruled out"),
        ("fi", "Kuume: Ei  Yskä: Kyllä", "yskä kyllä"),
        ("fi", "Yskä: on Kuume: ei", "yskä on"),
        ("fi", "Kuumetta? Ei.", ""),
        ("fi", "Kieltää:\n• kivun\n• yskän\nNukkui", "nukkui"),
        ("fi", "Keuhkokuume poissuljettu, yskii", "yskii"),
        ("fi", "Embolia suljettiin pois eilen", ""),
        ("fi", "Poissuljettu: embolia, infarkti", ""),
        ("fi", "Embolia ei ole vielä poissuljettu", "embolia ei ole vielä poissuljettu"),
        ("fi", "Ei kuumetta, yskii limaa", "yskii limaa"),
        ("fi", "Ei kuumetta, yskää eikä kipua. Nukkui", "nukkui"),
        ("fi", "Kuumetta ei ole, mutta yskii", "mutta yskii"),
        ("fi", "Turvotusta ei havaittu aamulla", ""),
        ("fi", "Yöllä ei kipuja", "yöllä"),
        ("fi", "Söi ilman pahoinvointia", "söi"),
        ("fi", "Keuhkokuumetta ei voida poissulkea", "keuhkokuumetta ei voida poissulkea"),
        ("en", "Afebrile, coughing", "coughing"),
        ("en", "Oedema has resolved", ""),
        ("en", "Oedema has almost resolved", "oedema has almost resolved"),
        ("en", "Seizures: 0 Vomits: 2", "vomits"),
        ("en", "Diabetes: N  Asthma: Y", "asthma"),
        ("en", "[ ] Rash [x] Cough", "cough"),
        ("en", "No bruising from the seizure", "from the seizure"),
        ("en", "Nausea not settling", "nausea not settling"),
        ("fi", "Ei vielä jaksa yskiä limaa", "ei vielä jaksa yskiä limaa"),
        ("fi", "Nukkui, kuumetta, huimausta, yskää tai limaa ei ole", "nukkui"),
        ("fi", "Kovaa kipua, yskää tai limaa ei ole", "kovaa kipua"),
        ("en", "Slept well. Fever, rash or cough: no", "slept well"),
        ("fi", "Sekava RASS 0", "sekava"),
        ("fi", "Kaatui klo 0.", "kaatui klo"),
        ("en", "Coughing pain score 0", "coughing"),
        ("fi", "Kuumeeton, yskii", "yskii"),
        ("fi", "Huimaus väistynyt", ""),
        ("fi", "Ei mustelmia kouristuksesta", "kouristuksesta"),
        ("fi", "Ei merkkejä tulehduksesta", ""),
        ("fi", "Ei syönyt pahoinvoinnin takia", "pahoinvoinnin takia"),
        ("fi", "Kipu ei helpottanut", "kipu ei helpottanut"),
    ],
)
def test_what_a_note_denies_is_blanked(language, note, left):
    assert words_of(without_denied(note, language)) == left.split()


PIECES = [
    "No ",
    "ei ",
    "or ",
    "Pää",
    "a\u0308",
    "x",
    "İß",
    "█",
    "²",
    "1",
    "_",
    ",",
    ". ",
    "\n",
    " ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.sampled_from(["en", "fi"]))
def test_the_counts_are_those_of_the_distinct_sentences_words(note, language):
    sentences = {s.strip().rstrip(".!?") for s in re.split(r"[.!?]\s|\n", note)}
    found, undenied = count_words([[note, note]], language)
    counts = dict(zip(found.words, found.counts.toarray()[0], strict=True))
    assert counts == Counter(words_of(" ".join(sentences)))
    assert set(undenied.words) <= set(words_of(without_denied(note, language)))


def denying(language, coded):
    """Those without pneumonia deny it, or, if it is `coded` anyway, half of those with it do."""
    notes, codes = invented(60, language)
    cue, no = CUES[language]["460-519"], {"en": "No", "fi": "Ei"}[language]
    for place, own in enumerate(notes):
        if coded and place % 2 and cue in own[0]:
            own[:] = [own[0].replace(cue, ""), f"{no} {cue}."]
        elif not coded and cue not in own[0]:
            own.append(f"{no} {cue}.")
    return notes, codes, [[f"{cue}."], [f"{no} {cue}."]]


@pytest.mark.parametrize(("language", "tried"), [("en", 400), ("fi", 40)])
@pytest.mark.parametrize("coded", [False, True])
def test_a_denied_word_counts_only_if_it_is_coded_and_is_never_evidence(
    language, tried, coded, monkeypatch
):
    monkeypatch.setattr(model, "TRIAL_PATIENTS", tried)
    notes, codes, probes = denying(language, coded)
    [classifier] = trained(notes, codes, language=language)
    found = predicted(classifier, probes)
    assert classifier.negation != coded
    assert (found.probabilities[:, LUNGS] > 0.5).tolist() == [True, coded]
    assert [own["460-519"] for own in found.evidence] == [[CUES[language]["460-519"]], []]


@pytest.mark.parametrize("negation", [False, True])
def test_the_course_is_the_prediction_from_the_notes_so_far(negation):
    classifier = replace(trained(*invented(30))[0], negation=negation)
    random = np.random.default_rng(0)
    texts = ["", "No oedema. Slept.", "Slept", "Oedema, oedema.", "Pneumonia slept zzz", "12"]
    patients = [random.choice(texts, size).tolist() for size in (1, 7, 4, 9)]
    chosen = np.array([3, 0, 1])
    courses = classifier.follow(read_by_note(patients, "en"), chosen)
    for patient, course in zip(chosen, courses, strict=True):
        so_far = [patients[patient][: n + 1] for n in range(len(patients[patient]))]
        np.testing.assert_allclose(course, predicted(classifier, so_far).probabilities, atol=1e-5)
