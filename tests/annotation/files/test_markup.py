"""HTML, RTF and written-out line breaks."""

import html
import json
import random
import re

import pytest

from annotation.db.tables import Note, Phrase
from annotation.files.markup import plain_text
from annotation.files.phrases import split_file
from learners.errors import WardrankError
from tests.annotation.wards import label

WORD = r"""{\rtf1\ansi\ansicpg1252{\fonttbl{\f0\fcharset0 Calibri;}}{\*\generator Riched20}
\pard\f0\fs22\b Y\'f6:\b0\par
Nukkui hyvin \u-10179?\u-8704?\par}
"""
PAGE = """<!DOCTYPE html><html><head><title>Chart</title><style>p {color: red}</style></head>
<body><p class=MsoNormal>Denies any
 chest <b>pain</b><o:p></o:p></p><p>&nbsp;</p><!-- <p>old</p> -->
<ul><li><p>WBC 9x10<sup>9</sup></p></li></ul>
<table><tr><td>Skin:</td><td>dry</td><td>warm</td></tr></table></body></html>"""
ONE_NOTE = {
    "rtf": r"{\rtf1\ansi \'c4iti k\'e4vi\par Nukkui hyvin\par puh 050\~765\~4321}",
    "html": "<p>&Auml;iti k&auml;vi<br>Nukkui hyvin<br/>\npuh 050&nbsp;765&nbsp;4321</p>",
    "escaped": r"Äiti kävi\nNukkui hyvin\r\npuh 050 765 4321",
}


@pytest.mark.parametrize(
    ("supplied", "plain"),
    [
        (WORD, "Yö:\nNukkui hyvin 😀"),
        (r"{\rtf1 One}{\rtf1 Two \{a\}} Added later", "One\nTwo {a}\nAdded later"),
        (r"{\rtf1 Cut sho", "Cut sho"),
        (PAGE, "Denies any chest pain\n\n• WBC 9x10^9\nSkin: dry | warm"),
        ("<p>K <normal, Na >140, <5 mmol, I&O, pain&nothing</p>", None),
        ("<b>Resp:</b> clear\nCV: stable", "Resp: clear\nCV: stable"),
        ("<pre>a\nb</pre>c<br><br>d", "a\nb\nc\n\nd"),
        ("&lt;p&gt;RR &amp;lt;90&lt;/p&gt;", "RR <90"),
        ("Py&ouml;r&#228;tuoli", "Pyörätuoli"),
        (r"slept well\nno pain", "slept well\nno pain"),
        (r"S:\nTired day\night\nP:\nrest", "S:\nTired day\\night\nP:\nrest"),
        (r"See K:\notes\new.txt\nSlept", "See K:\\notes\\new.txt\nSlept"),
        (r"Ei kipuja\\nK\u00e4veli", "Ei kipuja\nKäveli"),
    ],
)
def test_markup_becomes_what_it_showed(supplied, plain):
    plain = plain or supplied.removeprefix("<p>").removesuffix("</p>")
    assert plain_text(supplied) == plain
    assert plain_text(plain) == plain


@pytest.mark.parametrize(
    "text",
    [
        "K <5 mmol, >3",
        "MAP <65, syke >110 ",
        "Hb <normal and CRP>50",
        "if a <b and c> d",
        "<NAME> rang, <S> tired, <HR> 80",
        "A&E; I&O; D&V",
        r"Photo in C:\notes\new\today",
        r"Photo in C:\My Documents\notes",
        r"\\nas\nursing\n2",
        r"wounds\new.pdf",
        r"ja\tai, y\n, yes\no, day\night",
        "Typed on\ntwo lines: this\\next week",
    ],
)
def test_what_nurses_type_is_no_markup(text):
    assert plain_text(text) is text


def test_any_lines_come_back_from_each_kind_of_markup():
    rng = random.Random(0)
    words = ["Yö", "<5", ">3", "a&b", "{x}", "kipu", "7/10", "SpO2", "née", "50%"]
    for _ in range(200):
        lines = [" ".join(["Ok", *rng.choices(words, k=4)]) for _ in range(rng.randint(2, 4))]
        quoted = (re.sub("[{}]", r"\\\g<0>", line) for line in lines)
        rtf = re.sub("[^ -~]", lambda c: rf"\u{ord(c[0])}?", r"\par ".join(quoted))
        for supplied in (
            "".join(f"<div>{html.escape(line)}</div>" for line in lines),
            rf"{{\rtf1 {rtf}}}",
            json.dumps("\n".join(lines))[1:-1],
        ):
            assert plain_text(supplied) == "\n".join(lines)


@pytest.mark.parametrize("kind", ONE_NOTE)
def test_a_note_is_made_plain_before_it_is_masked_and_cut(ward, kind):
    assert ward.notes("a/1", text=ONE_NOTE[kind]).marked_up == 1
    assert ward.all(Note)[0].text == "Äiti kävi\nNukkui hyvin\npuh " + "█" * 12
    assert ward.notes("a/1", text=ONE_NOTE[kind]).known_notes == 1
    ward.notes("a/1", text=ONE_NOTE[kind])
    split_file(ward.folder / "file.jsonl", "fi", ward.folder / "cut.jsonl")
    rows = list(map(json.loads, (ward.folder / "cut.jsonl").read_text().splitlines()))
    assert [row["text"] for row in rows] == [phrase.text for phrase in ward.all(Phrase)]
    done = ward.labels(*(row | {"annotator": "A", "pain": 0} for row in rows))
    assert (done.answers, done.displaced) == (3, 0)


@pytest.mark.parametrize("labels_first", [False, True])
@pytest.mark.parametrize("kind", ONE_NOTE)
def test_offsets_that_count_in_the_markup_find_their_words(ward, kind, labels_first):
    supplied = ONE_NOTE[kind]
    found = re.finditer(r"(?:\\'c4|&Auml;|Ä)iti k.*?vi|Nukkui hyvin|puh.*4321", supplied)
    rows = [label(phrase_id=m[0], start=m.start(), end=m.end(), text=m[0]) for m in found]
    steps = [lambda: ward.notes("a/1", text=supplied), lambda: ward.labels(*rows)]
    for step in reversed(steps) if labels_first else steps:
        step()
    ward.session.expire_all()
    answered = [phrase.text for phrase in ward.all(Phrase, answer_count=1)]
    assert answered == ["Äiti kävi", "Nukkui hyvin", "puh " + "█" * 12]


@pytest.mark.parametrize(("text", "kind"), [(r"{\rtf1 \uc x}", "RTF"), ("<br><style>x", "HTML")])
def test_damaged_markup_is_refused_by_its_name(ward, text, kind):
    with pytest.raises(WardrankError, match=f"line 1: .*its {kind}"):
        ward.notes("a/1", text=text)
