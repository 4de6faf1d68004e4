"""The options that say how to read a table."""

import pytest

LABELS = "Tunniste;Kuka;Mitä;Arvioija;Kipu;Muu\n" + "".join(
    f"{n};{{0}}{n % 3 + 1};{text} {{0}}{n};A;{tick};x\n"
    for n in range(8)
    for text, tick in [[("Pää särkee", 1), ("Syö hyvin", 0)][n % 2]]
)


@pytest.fixture
def saved(tmp_path):
    def save(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


def test_a_refusal_names_the_option_that_puts_it_right(wardrank, saved, tmp_path):
    notes = saved("n.csv", "Potilas;Teksti;Sali\n01;Pää kipeä;3\n1;Yö hyvä;4\n", "cp850")
    command = ["split", notes, "--language", "fi", "-o", tmp_path / "p.csv"]
    said = wardrank(*command, fails=True).stderr
    assert "--encoding NAME" in said
    assert "--ids-differ" in said
    assert not (tmp_path / "p.csv").exists()
    said = wardrank(*command, "--encoding", "cp850", "--ids-differ").stderr
    assert said.count("Columns that are not used: Sali.") == 1
    assert "Pää kipeä" in (tmp_path / "p.csv").read_text()


def test_each_file_of_a_command_takes_the_options_that_are_for_it(wardrank, saved):
    train = saved("a.csv", LABELS.format("a"), "cp850")
    test = saved("b.csv", LABELS.format("b").replace("Mitä", "Sanat"))
    command = ["rank", "evaluate", train, test, "--language=fi", "--encoding=a.csv:cp850", "--json"]
    pairs = ["patient_id=Kuka", "text=Mitä", "text=Sanat", "pain=Kipu"]
    command += [f"--column={pair}" for pair in pairs]
    result = wardrank(*command)
    assert '"pain"' in result.stdout
    assert "b.csv: Columns that are not used: Muu." in result.stderr
    refusal = wardrank(*command, "--column=note_id=Kirjas", fails=True).stderr
    assert "No file has a column called Kirjas." in refusal
    saved("b.csv", LABELS.format("A").replace("Mitä", "Sanat"))
    assert "'A1' differs from 'a1'" in wardrank(*command, fails=True).stderr
