"""What a query finds in a text."""

import pytest

from annotation.db.tables import Study
from annotation.patients.search import Query


def finds(typed, text, language="fi", match="inside", **options):
    return bool(Query(Study(language=language), typed, match, **options).matches(text))


@pytest.mark.parametrize(
    ("typed", "hits", "others"),
    [
        ("VAS", "VAS vas. VAS:lla kipu-VAS", "sekavaksi vasen vastaa kasvaa"),
        ("vas", "VAS", "sekavaksi vasta"),
        ("CPAP", "cpap CPAPilla CPAP-hoito", "cpapx"),
        ("lima", "limaa limainen limakalvo nielulimaa", "huolimatta puhelimia elimistö välimatka"),
        ("KIPU", "rintakivun kivuton oxanestkipu 2kipu lihasjännityskipua", "kivi"),
        ("veri", "laskimoverta verenpaine", "kaveri työkaverit toveri"),
        ("lääke", "nukahtamislääkkeet epilääke yölääke verenpainelääke täsmälääke", "lääkäri"),
        ("neste", "pleuranestettä", "monesti äänestin"),
        ("PÄÄ", "pää päänsärky kantapäähän", "enempää"),
    ],
)
def test_an_abbreviation_stands_alone_and_an_inner_word_is_part_of_a_compound(typed, hits, others):
    assert [word for word in f"{hits} {others}".split() if finds(typed, word)] == hits.split()


def test_the_same_holds_for_a_later_word():
    assert finds("ei lima", "Ei nielulimaa")
    assert not finds("ei lima", "Ei huolimatta")
    assert not finds("kipu vas", "kipu havas")


def test_an_english_abbreviation_takes_only_a_plural():
    assert [finds("MAP", word, "en") for word in ("MAP", "MAPs", "mapped")] == [True, True, False]


def test_a_denied_hit_can_be_left_out_by_its_whole_sentence():
    assert finds("kipu", "Ei yskää, kuumetta eikä rintakipua")
    assert not finds("kipu", "Ei yskää, kuumetta eikä rintakipua", present=True)
    assert finds("kipu", "Ei yskää, mutta rintakipua on", present=True)
