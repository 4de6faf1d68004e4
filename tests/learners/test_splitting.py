from collections import Counter
from itertools import pairwise
from statistics import mean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.splitting import measure_boundaries, phrase_lengths, read_rows
from learners.languages import LANGUAGES
from learners.splitting import Span, headings_at, split_each, split_note
from learners.splitting.clauses import MAX_CHARACTERS, MAX_WORDS


def phrases(text, language):
    return [text[span.start : span.end] for span in split_note(text, language)]


def headed(text, language):
    return [(span.heading, text[span.start : span.end]) for span in split_note(text, language)]


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("fi", "Propofol menee 7,5 mg/h"),
        ("fi", "RR tasolla 120/80"),
        ("fi", "Lämpö mitattu klo 14:30"),
        ("fi", "klo 14:30 lämpö 37.8"),
        ("fi", "Annettu esim. Panadol suun kautta"),
        ("fi", "Haava vas. sääressä siisti"),
        ("fi", "Antib. vaihdettu tänään"),
        ("fi", "Oksensi n. 200 ml"),
        ("fi", "Soitettu T. Esimerkille"),
        ("fi", "Nyt 3. päivä leikkauksesta"),
        ("fi", "Ollut 12.3. alkaen eristyksessä"),
        ("fi", "Lääke annettu i.v. hitaasti"),
        ("fi", "Virtausta nostettu 2 -> 4 litraan"),
        ("fi", "Turvotusta molemmissa ylä- ja alaraajoissa"),
        ("fi", "EKG:ssä ei muutoksia"),
        ("fi", "-0,5 litraa balanssi"),
        ("en", "BP steady at 120/80"),
        ("en", "Output 1,200 ml today"),
        ("en", "Seen by Dr. Example"),
        ("en", "Seen by Dr. A. Example"),
        ("en", "Morphine 2.5 mg p.r.n. overnight"),
        ("en", "Sats stayed 92 - 95% overnight"),
        ("en", "New crackles ?aspiration"),
        ("en", "?delirium"),
        ("en", "> 30 ml hourly"),
        ("en", "Swab was MRSA-"),
        ("en", "Oedema ++"),
        ("en", "Leaflet from www.example.org/Lungs given"),
        ("en", "Obs unchanged (warm hands, good refill)"),
        ("en", "Weak left arm and right leg"),
        ("en", "Denies nausea, dizziness"),
        ("en", "Took cap. Amoxicillin with lunch"),
        ("en", "Morning inj. Enoxaparin 40 mg"),
        ("fi", "Sai tabl. Panadol illalla"),
        ("en", "Referred to the Ortho. & Pulm. teams on arrival"),
        ("en", "Known to the Gastro. registrar"),
        ("en", "Pt. Denies pain"),
        ("en", "REVIEWED BY DR. EXAMPLE"),
        ("en", "Doctor: informed"),
        ("en", "[Pain]: 7/10"),
        ("en", "Pain:     score: 7"),
    ],
)
def test_one_matter_stays_whole(language, text):
    assert phrases(text, language) == [text]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "Obs stable.Nil pain", ["Obs stable", "Nil pain"]),
        ("en", "slept well.no pain", ["slept well", "no pain"]),
        ("en", "Temp 37.5.BP low", ["Temp 37.5", "BP low"]),
        ("en", "Temp 38 C. Blankets off", ["Temp 38 C", "Blankets off"]),
        ("en", "Explained to pt. Agrees", ["Explained to pt", "Agrees"]),
        ("en", "chest clear. abdomen soft", ["chest clear", "abdomen soft"]),
        ("en", "Chest clear, pulse regular; no pain", ["Chest clear", "pulse regular", "no pain"]),
        ("en", "Sats fell -> oxygen started", ["Sats fell", "oxygen started"]),
        ("en", "Feels dizzy- laid flat", ["Feels dizzy", "laid flat"]),
        ("en", "Sleeps well but wakes early", ["Sleeps well", "but wakes early"]),
        ("en", "Chest clear\nPulse regular", ["Chest clear", "Pulse regular"]),
        ("en", "Paracetamol 1 tab. Slept after", ["Paracetamol 1 tab", "Slept after"]),
        ("en", "Takes Panadol. no pain", ["Takes Panadol", "no pain"]),
        ("en", "In: 06:40    Out of bed: 09:10", ["In: 06:40", "Out of bed: 09:10"]),
        ("en", "BP:120/80\tHR:72  Temp: 37", ["BP:120/80", "HR:72", "Temp: 37"]),
        ("en", "-ate well\n-4 short walks", ["ate well", "4 short walks"]),
        ("en", "-2-week rash", ["2-week rash"]),
        ("en", "-ate well\n-300 ml", ["ate well", "-300 ml"]),
        ("en", "- ate well\n-2 on the sedation scale", ["ate well", "-2 on the sedation scale"]),
        ("fi", "Syke tasainen.Ei kipua", ["Syke tasainen", "Ei kipua"]),
        ("fi", "Syke yli 110:n. Kuumeilee", ["Syke yli 110:n", "Kuumeilee"]),
        ("fi", "Mustuaiset 3 mm. Reagoivat", ["Mustuaiset 3 mm", "Reagoivat"]),
        ("fi", "Rytmi ok. yskii paljon", ["Rytmi ok", "yskii paljon"]),
        ("fi", "Yskii paljon...lima sitkeää", ["Yskii paljon", "lima sitkeää"]),
        ("fi", "Sekava? Repii letkuja!", ["Sekava?", "Repii letkuja!"]),
        ("fi", "Lämpö 38,2, sai lääkettä", ["Lämpö 38,2", "sai lääkettä"]),
        (
            "fi",
            "Käveli käytävällä tuettuna ja söi koko aterian",
            ["Käveli käytävällä tuettuna", "ja söi koko aterian"],
        ),
    ],
)
def test_separate_matters_are_cut_apart(language, text, expected):
    assert phrases(text, language) == expected


@pytest.mark.parametrize("bullet", ["- ", "-", "* ", "• ", "1. ", "2)\t", "a) ", "--> ", "\uf0b7 "])
def test_a_bullet_is_no_part_of_the_phrase(bullet):
    assert phrases(f"{bullet}Chest clear", "en") == ["Chest clear"]


@pytest.mark.parametrize(
    ("language", "text", "heading", "phrase"),
    [
        ("fi", "Hengitys: rauhallista", "Hengitys", "rauhallista"),
        ("fi", "HENGITYS:rauhallista", "HENGITYS", "rauhallista"),
        ("fi", "Hengitys\nrauhallista", "Hengitys", "rauhallista"),
        ("fi", "Hemodynamikka: syke tasainen", "Hemodynamikka", "syke tasainen"),
        ("fi", "Ravits.: söi puuron", "Ravits", "söi puuron"),
        ("fi", "2. Iho ja haavat: sidokset ovat kuivat", "Iho ja haavat", "sidokset ovat kuivat"),
        ("fi", "Kipu: ei kipuja", "Kipu", "ei kipuja"),
        ("fi", "Yövuoro Tajunta: unelias", "Tajunta", "unelias"),
        ("en", "Resp - chest clear", "Resp", "chest clear"),
        ("en", "GI/GU: passing urine", "GI/GU", "passing urine"),
        ("en", "Pain: paracetamol given at noon", "Pain", "paracetamol given at noon"),
        ("en", "Tissue viability:\n\n- heels intact", "Tissue viability", "heels intact"),
        ("en", "Plan:\n- Nutrition", "Plan", "Nutrition"),
        ("en", "[PATIENT]: No", "PATIENT", "No"),
        ("en", "[speaker 2] did you sleep", "speaker 2", "did you sleep"),
        ("fi", "Hoitaja: onko sinulla kipuja", "Hoitaja", "onko sinulla kipuja"),
    ],
)
def test_a_heading_is_context_and_no_phrase(language, text, heading, phrase):
    assert headed(text, language) == [(heading, phrase)]


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "Pain: 7/10"),
        ("en", "Pain: 7/10 on moving"),
        ("en", "Pain: none at rest"),
        ("en", "BP: 120/80"),
        ("en", "Chest pain: no"),
        ("en", "CHEST PAIN: central and crushing"),
        ("en", "Difficulty breathing: yes"),
        ("en", "Breathing easily"),
        ("en", "Pain"),
        ("en", "Night sweats"),
        ("fi", "Kipu: ei"),
        ("fi", "Pulssi: tasainen"),
        ("fi", "Hengitysvaikeus: lievä"),
        ("fi", "klo 14:30: oksensi"),
        ("fi", "Yövuoro sujui rauhallisesti"),
    ],
)
def test_a_label_with_clinical_content_stays_in_its_phrase(language, text):
    assert phrases(text, language) == [text]


def test_a_finding_alone_on_its_line_is_not_lost():
    assert phrases("Chest pain:\nsince noon", "en") == ["Chest pain", "since noon"]


@pytest.mark.parametrize(
    ("language", "shift"),
    [
        ("fi", "Aamuvuoro"),
        ("fi", "PITKÄ PÄIVÄ"),
        ("fi", "Yö:"),
        ("fi", "Iltavuoro klo 14-21"),
        ("en", "Night shift"),
        ("en", "Long day 07:00-19:30"),
        ("en", "Nursing progress note"),
    ],
)
def test_a_shift_name_is_no_phrase_and_ends_the_section(language, shift):
    section = {"fi": "Iho", "en": "Skin"}[language]
    assert headed(f"{section}: ok\n{shift}\nok", language) == [(section, "ok"), ("", "ok")]


def test_a_section_runs_to_the_next_heading_or_blank_line():
    note = "Resp: clear. CVS: warm\npulse regular\n\nSon phoned"
    assert headed(note, "en") == [
        ("Resp", "clear"),
        ("CVS", "warm"),
        ("CVS", "pulse regular"),
        ("", "Son phoned"),
    ]


def test_a_labelled_line_stays_in_a_block_but_not_under_another_line_s_heading():
    assert headed("Obs:\nBP: 120/80", "en") == [("Obs", "BP: 120/80")]
    assert headed("Resp: clear\nBP: 120/80", "en") == [("Resp", "clear"), ("", "BP: 120/80")]


def test_any_offset_has_the_heading_of_its_section():
    note = "Settled\nResp: clear\nCVS: warm"
    offsets = [0, note.index("Resp"), note.index("lear"), note.index("warm"), len(note)]
    assert headings_at(note, "en", offsets) == ["", "Resp", "Resp", "CVS", "CVS"]


def test_offsets_count_code_points():
    assert split_note("😀😀 ok\x00\nIho: ehjä", "fi") == [Span(0, 5, ""), Span(12, 16, "Iho")]


def test_masked_text_is_cut_like_a_word_but_is_no_phrase_alone():
    note = "████ phoned. Spoke to █████, will visit. ██████"
    assert phrases(note, "en") == ["████ phoned", "Spoke to █████", "will visit"]


@pytest.mark.parametrize("text", ["", " \n\t", "-\n...\n-->", "😀", "\x00\x1b"])
def test_a_note_without_letters_or_digits_has_no_phrases(text):
    assert split_note(text, "fi") == []


@pytest.mark.parametrize(
    "unit", ["sana ", "x", "x,", "(x", "1.", "n. ", "x" + "-" * 500, "x + ", "a:  "]
)
def test_a_huge_run_is_cut_to_size_and_loses_nothing(unit):
    text = "alku " + unit * (50_000 // len(unit))
    found = phrases(text, "fi")
    assert max(map(len, found)) <= MAX_CHARACTERS
    assert Counter(filter(str.isalnum, "".join(found))) == Counter(filter(str.isalnum, text))


def test_a_run_on_sentence_is_cut_to_phrase_length():
    assert max(len(phrase.split()) for phrase in phrases("word " * 1000, "en")) <= MAX_WORDS


PLAIN = ["limaa", "chest", "Clear", "7,5", "120/80", "pot", "ja", "but", "K", "███", "😀"]
MARKS = [*" \n\t\r\x00.,;:!?-–*•()/>", " ", " ", ". ", "->", "\u00a0", "\u0301"]
CONTEXT = ["Hengitys", "Pain", "Resp", "Yövuoro", "Night shift", "1."]
notes = st.text() | st.lists(st.sampled_from(PLAIN + MARKS + CONTEXT), max_size=60).map("".join)
languages = st.sampled_from(LANGUAGES)


@given(notes, languages)
def test_phrases_are_in_order_trimmed_and_apart(text, language):
    spans = split_note(text, language)
    assert all(first.end <= second.start for first, second in pairwise(spans))
    for span in spans:
        phrase = text[span.start : span.end]
        assert 0 <= span.start < span.end <= len(text)
        assert phrase == phrase.strip()
        assert phrase[0] not in "*•"
        assert "\n\n" not in phrase
        assert any(character.isalnum() for character in phrase)


@given(notes, languages)
def test_a_phrase_has_the_heading_found_at_its_offset(text, language):
    spans = split_note(text, language)
    starts = [span.start for span in spans]
    assert headings_at(text, language, starts) == [span.heading for span in spans]


@given(st.lists(st.sampled_from(PLAIN + [m for m in MARKS if m != ":"])).map(" ".join), languages)
def test_without_headings_every_letter_and_digit_is_in_a_phrase(text, language):
    kept = "".join(phrases(text, language))
    assert list(filter(str.isalnum, kept)) == list(filter(str.isalnum, text))


@pytest.mark.real_data
def test_icu_fi_is_cut_where_the_treebank_s_sentences_are(data):
    found = measure_boundaries(
        read_rows(data / "icu-fi" / "notes.csv"), read_rows(data / "icu-fi" / "sentences.csv")
    )
    assert found.starts.rate >= 0.97
    assert found.false_cuts.rate <= 0.10


@pytest.mark.real_data
@pytest.mark.parametrize(("folder", "language"), [("icu-fi", "fi"), ("gp-en", "en")])
def test_real_phrases_average_three_to_six_words(data, folder, language):
    assert 3 <= mean(phrase_lengths(read_rows(data / folder / "notes.csv"), language)) <= 6


def test_a_batch_cuts_each_note_as_it_would_alone():
    notes = ["Pain:\nSore back, slept well. Ate", "Sleep: Sore back, slept well. Ate", ""] * 2
    notes += ["Resp:", "clear (both", "sides, no creps) now", "Skin:\n\nAte", "Ate", "-", "+ fine"]
    assert split_each([], "en") == []
    assert split_each(notes, "en") == [split_note(note, "en") for note in notes]
