"""Forms from pages that were opened before something changed, with no script to help."""

import pytest
from sqlalchemy import func, select

from annotation.db.tables import Offer, Phrase, Study
from annotation.labelling.answers import save_answer, skip
from annotation.labelling.practice import practice_answers
from annotation.labelling.queue import open_offers
from annotation.people.tokens import token_holder
from tests.making import PASSWORD, answer_next, make_study, member
from tests.server.leading import Form, agree, form_on, labelled_study, post, said, secret_in, soup


@pytest.fixture
def lead(database, sign_in):
    with database.write() as session:
        make_study(session, notes={"p": "Slept well\nChest clear no pain\nAte lunch"})
    return sign_in("ward-lead")


def two_tabs(lead, path, selector):
    return [form_on(lead, path, selector) for _ in range(2)]


def send_again(lead, page):
    assert page.status_code == 409
    return Form(lead, page, "#wr-again").send()


def ward(database):
    with database.read() as session:
        return session.get_one(Study, 1)


def test_a_second_tabs_guideline_is_told_of_the_firsts_and_keeps_both(database, lead):
    first, second = two_tabs(lead, "guideline", "main form")
    first.send(text="Read it\r\ntwice.")
    told = second.send(**{"pain-description": "Any ache"})
    assert said(told).endswith("instructions, as it is now Read it twice.")
    assert ward(database).guideline_version == 2
    assert "Version 3" in said(send_again(lead, told))
    study = ward(database)
    assert (study.guideline, study.topics[2].description) == ("Read it\ntwice.", "Any ache")


def test_what_both_tabs_changed_is_replaced_only_by_sending_again(database, lead):
    first, second = two_tabs(lead, "guideline", "main form")
    first.send(text="First")
    told = second.send(text="Second")
    assert ward(database).guideline == "First"
    send_again(lead, told)
    assert ward(database).guideline == "Second"


def test_old_pages_keep_a_topic_that_was_added_since(database, lead):
    guideline = form_on(lead, "guideline", "main form")
    first, second = two_tabs(lead, "topics", "form[action$=topics]")
    first.send(new_topic="24 h diureesi")
    told = second.send(remove="circulation", order=["pain", "breathing", "circulation"])
    assert "Pain, 24 h diureesi" in said(told)
    send_again(lead, told)
    send_again(lead, guideline.send(text="Mine"))
    study = ward(database)
    assert [topic.label for topic in study.topics] == ["Pain", "Breathing", "24 h diureesi"]
    assert study.guideline == "Mine"


@pytest.mark.parametrize(
    ("path", "action", "one", "other", "now"),
    [
        ("settings", "sizes", {"practice": "7"}, {"practice": "5"}, "7"),
        ("settings", "names", {"names": "Virtanen"}, {"names": "Korhonen"}, "Virtanen"),
        ("patients/1/codes", "codes", {"icd9": "428.0"}, {"icd9": "486"}, "428.0"),
    ],
)
def test_a_setting_is_not_overwritten_unseen(lead, path, action, one, other, now):
    first, second = two_tabs(lead, path, f"form[method=post][action$={action}]")

    def agreeing(reply):
        return send_again(lead, reply) if soup(reply).select("[data-question]") else reply

    assert agreeing(first.send(**one)).status_code == 200
    told = second.send(**other)
    assert said(told).lower().endswith(now.lower())
    assert agreeing(send_again(lead, told)).status_code == 200


def test_pause_from_an_old_page_does_not_reopen_a_closed_study(database, lead):
    pause = form_on(lead, "settings", "form[action$=paused]")
    post(lead, "settings/closed")
    assert said(pause.send()).endswith("closed")
    assert ward(database).state == "closed"


def test_she_is_asked_before_practice_answers_are_lost_and_again_if_more_are(database, lead):
    def practise(name):
        with database.write() as session:
            study = session.get_one(Study, 1)
            study.practice_size = 2
            answer_next(session, member(session, study, name), 2)

    def kept():
        with database.read() as session:
            return sum(len(shown.ticks) for shown in practice_answers(session, ward(database)))

    practise("a")
    form = form_on(lead, "topics", "form[action$=topics]")
    assert said(form.send()) == "Nothing was changed."
    asked = form.send(new_topic="Sleep")
    assert "deleted: 2." in said(asked)
    practise("b")
    asked = send_again(lead, asked)
    assert "deleted: 4." in said(asked)
    assert kept() == 4
    assert "saved" in said(send_again(lead, asked))
    assert kept() == 0


@pytest.fixture
def skipped(database, lead):
    """The offer of a phrase that one nurse has answered and one has skipped."""
    with database.write() as session:
        study = session.get_one(Study, 1)
        answer_next(session, member(session, study, "a"), 3)
        offers = open_offers(session, member(session, study, "c"), 3)
        skip(offer := next(offer for offer in offers if "Chest" in offer.phrase.text))
    return offer.id


def test_split_tells_of_answers_that_came_since_and_spares_a_complete_phrase(
    database, lead, skipped
):
    form = form_on(lead, "skipped", "main form")
    with database.write() as session:
        answer_next(session, member(session, session.get_one(Study, 1), "b"), 3)
    told = form.send(action="split")
    assert said(told).endswith("“Chest clear no pain”. Answers: 2")
    with database.write() as session:
        save_answer(session, session.get_one(Offer, skipped), [])
    assert "all its answers" in said(send_again(lead, told))
    with database.read() as session:
        assert session.get_one(Offer, skipped).phrase.answer_count == 3


@pytest.mark.parametrize(
    ("one", "other", "cause"),
    [("drop", "again", "dropped, split or merged"), ("again", "drop", "no longer skipped")],
)
@pytest.mark.usefixtures("skipped")
def test_a_skip_is_settled_once(lead, one, other, cause):
    first, second = two_tabs(lead, "skipped", "main form")
    if (asked := first.send(action=one)).status_code == 409:
        agree(lead, asked)
    assert cause in said(second.send(action=other))


@pytest.mark.parametrize("button", ["[value=drop]", "[value=split]", "[value^=merge]"])
def test_a_form_without_a_script_asks_before_answers_are_set_aside(database, lead, skipped, button):
    def use():
        with database.read() as session:
            return session.get_one(Phrase, phrase_id).use

    with database.read() as session:
        phrase_id = session.get_one(Offer, skipped).phrase_id
    form = form_on(lead, "skipped", "main form")
    asked = form.send(action=form.element.select_one(button)["value"])
    assert "Answers that are set aside: " in said(asked)
    assert use() != "dropped"
    agree(lead, asked)
    assert use() == "dropped"


def test_revoke_from_an_old_page_spares_a_later_token(database, lead):
    post(lead, "tokens", name="one")
    first, second = two_tabs(lead, "tokens", "form[action$=revoke]")
    first.send()
    later = secret_in(post(lead, "tokens", name="two"))
    assert "revoked already" in said(second.send())
    with database.read() as session:
        assert token_holder(session, later)


def test_cancelling_a_link_that_was_used_does_not_claim_to_shut_her_out(app, lead):
    link = secret_in(post(lead, "people", name="Mo", role="modeller"))
    cancel = form_on(lead, "people", "form[action$=cancel]")
    post(app.test_client(), link, password=PASSWORD, again=PASSWORD)
    assert "has been used" in said(cancel.send())


def test_opening_locks_no_more_than_the_button_said(database, sign_in):
    labelled_study(database)
    first, second = two_tabs(sign_in("ward-lead"), "disagreements", "main form[method=post]")
    assert first.fields["count"] == "16"
    first.send(count="3")
    assert said(second.send()).endswith("opened phrases, as it is now 3")
    with database.read() as session:
        assert session.scalar(select(func.count(Phrase.revealed_at))) == 3


def test_a_ruling_is_stored_as_its_message_says_and_never_erased_unseen(database, sign_in):
    def card():
        return form_on(lead, "disagreements", "form[id^=phrase]")

    def unruled():
        return len(soup(lead.get("/studies/ward/disagreements?unruled=1")).select("[id^=phrase]"))

    labelled_study(database)
    lead = sign_in("ward-lead")
    post(lead, "disagreements")
    assert "no ruling yet" in said(card().send())
    assert "there is no ruling" in said(card().send(comment="Ask b"))
    assert unruled() == 16
    first, second = card(), card()
    assert said(first.send(ruling="-")) == "The ruling is saved."
    assert unruled() == 15
    told = second.send(comment="Asked")
    assert said(told).endswith("The ruling, as it is now None of these")
    send_again(lead, told)
    assert (card().fields["ruling"], card().fields["comment"]) == ("-", "Asked")
    assert said(card().send(ruling=[])) == "The ruling is removed."


def test_a_form_from_before_her_sign_in_comes_back_but_not_for_another_site(database, lead):
    form, password = (
        form_on(lead, "guideline", "main form"),
        form_on(lead, "/password", "main form"),
    )
    post(lead, "/login", username="ward-lead", password=PASSWORD)
    lead.environ_base["HTTP_ORIGIN"] = "http://elsewhere.example"
    assert not soup(form.send(text="Theirs")).select("#wr-again")
    lead.environ_base["HTTP_ORIGIN"] = "http://localhost"
    send_again(lead, form.send(text="Mine"))
    assert ward(database).guideline == "Mine"
    asked = password.send(current=PASSWORD).text
    assert "open too long" in asked
    assert PASSWORD not in asked
