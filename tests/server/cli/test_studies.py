import subprocess
import sys

import pytest

from annotation.study.settings import find_study


def test_a_study_has_its_topics_and_guideline_in_its_language(wardrank, database):
    wardrank("study", "create", "teho", "--language", "fi")
    with database.read() as session:
        study = find_study(session, "teho")
    assert [topic.label for topic in study.topics] == ["Hengitys", "Verenkierto", "Kipu"]
    assert "korostettu ilmaus" in study.guideline


def test_a_misspelt_library_topic_is_seen_to_have_no_words(wardrank):
    topics = ("--topic", "pain", "--topic", "slep")
    said = wardrank("study", "create", "s", "--language", "en", *topics)
    assert "without a description or words: slep." in said.output


def test_a_study_takes_its_own_topics_and_guideline(wardrank, database, tmp_path):
    guideline = tmp_path / "ohje.txt"
    guideline.write_bytes("Älä arvaa.\r\nLue.".encode("windows-1252"))
    topics = ("--topic", "pain", "--topic", "Uni=Uni ja lepo")
    wardrank("study", "create", "s", "--language", "fi", *topics, "--guideline", guideline)
    with database.read() as session:
        study = find_study(session, "s")
    assert [(t.key, t.label) for t in study.topics] == [("pain", "Kipu"), ("uni", "Uni ja lepo")]
    assert study.guideline == "Älä arvaa.\nLue."


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("study create ward --language en", "already"),
        ("study create a/b --language en", "cannot name a study"),
        ("study create s --language en --topic text", "label files have that column"),
        ("study create s --language en --topic a --topic A", "twice"),
        ("study create s --language en" + "".join(f" --topic t{n}" for n in range(10)), "at most"),
        ("user add x --study other --role nurse", "no study called 'other'"),
        ("user add ANN --study ward --role nurse", "is a lead in 'ward' already"),
        ("user add x --study ward --role nurse --password-stdin", "at least 8"),
        ("user add ann --study ward --role lead --password-stdin", "another password"),
        ("user remove x --study ward", "Nobody"),
        ("agreement other", "no study called"),
    ],
)
def test_a_mistake_gets_a_message_that_names_it(wardrank, command, message):
    wardrank("study", "create", "ward", "--language", "en")
    wardrank("user", "add", "ann", "--study", "ward", "--role", "lead")
    assert message in wardrank(*command.split(), fails=True, input="short\n").stderr


def test_a_former_lead_cannot_label_in_the_study(wardrank):
    wardrank("study", "create", "ward", "--language", "en")
    wardrank("user", "add", "ann", "--study", "ward", "--role", "lead")
    wardrank("user", "remove", "ann", "--study", "ward")
    refusal = wardrank("user", "add", "ann", "--study", "ward", "--role", "nurse", fails=True)
    assert "one role" in refusal.stderr


def test_the_data_is_its_owners_alone(wardrank, home):
    wardrank("study", "create", "ward", "--language", "en")
    assert {path.stat().st_mode & 0o077 for path in (home.path, *home.path.iterdir())} == {0}


def test_help_loads_no_heavy_library():
    heavy = "{'numpy', 'sqlalchemy', 'flask', 'torch', 'label_studio_sdk'}"
    code = f"import sys, server.cli; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
