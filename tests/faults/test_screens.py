"""What goes wrong at a nurse's screen loses no answer silently, and counts none twice."""

from contextlib import ExitStack

import psutil
import pytest
from playwright.sync_api import expect
from sqlalchemy import select

from annotation.db.tables import Answer, Phrase
from tests.browser.people import SAVE, Nurse

pytestmark = pytest.mark.browser


@pytest.fixture
def study(server, served):
    return server.study(served)


def record(served, study):
    """Every answer, replaced ones too, with the number that its phrase counts."""
    with served.read() as session:
        return session.execute(
            select(Phrase.text, Answer.ticks, Answer.replaced_at.is_(None), Phrase.answer_count)
            .join(Answer.phrase)
            .where(Phrase.study_id == study.id)
            .order_by(Answer.id)
        ).all()


def test_a_double_enter_or_a_repeated_save_is_one_answer(study, served, nurse_of):
    nurse = nurse_of(study)
    page, first = nurse.page, nurse.read()
    nurse.press("1", "Enter", "Enter")
    expect(page.locator("#wr-answered")).to_have_text("1")

    # The second Enter is so late that it meets the next phrase.
    second = nurse.read()
    nurse.press("Enter")
    expect(page.locator("#wr-hint")).to_contain_text("Tick a topic")
    nurse.press("2")
    page.locator("#wr-save").dblclick()
    expect(page.locator("#wr-answered")).to_have_text("2")

    # The answer is stored, but the reply is lost, and she presses again.
    def lose_the_reply(route):
        replies.append(route.fetch(headers=route.request.all_headers()).status)
        route.abort()

    third, replies = nurse.read(), []
    page.route(SAVE, lose_the_reply, times=1)
    nurse.press("3", "Enter", "Enter")
    expect(page.locator("#wr-answered")).to_have_text("3")
    assert replies == [201]
    assert nurse.read() not in (first, second, third)
    assert record(served, study) == [
        (first, ["breathing"], True, 1),
        (second, ["circulation"], True, 1),
        (third, ["pain"], True, 1),
    ]


def test_two_tabs_give_one_answer_and_she_is_told_when_they_differ(study, served, nurse_of):
    one = nurse_of(study)
    first = one.read()
    other = Nurse(one.page.context.new_page())
    other.page.goto("/")
    assert other.read() == first
    assert one.answer("1") == other.answer("1") == first
    second = other.read()
    expect(other.page.locator("#wr-notice")).to_be_hidden()

    assert one.answer("2") == other.answer("3") == second
    expect(other.page.locator("#wr-notice")).to_contain_text("in another tab")

    # A skip in the tab that she had forgotten takes nothing back.
    third = other.read()
    assert one.answer("0") == other.answer("s") == third
    expect(other.page.locator("#wr-answered")).to_have_text("3")
    assert record(served, study) == [
        (first, ["breathing"], True, 1),
        (second, ["circulation"], False, 1),
        (second, ["pain"], True, 1),
        (third, [], True, 1),
    ]


@pytest.mark.sqlite
def test_on_a_full_disk_she_is_told_and_her_answer_waits_for_room(study, server, served, nurse_of):
    nurse = nurse_of(study)
    first = nurse.read()
    with ExitStack() as full:
        # Every write to a file then fails, in the web process, the workers and Label Studio.
        for process in (psutil.Process(server.process.pid), *server.children()):
            usual = process.rlimit(psutil.RLIMIT_FSIZE)
            process.rlimit(psutil.RLIMIT_FSIZE, (0, usual[1]))
            full.callback(process.rlimit, psutil.RLIMIT_FSIZE, usual)
        with nurse.page.expect_response(SAVE) as refusal:
            nurse.press("1", "Enter")
        assert refusal.value.status >= 500
        expect(nurse.cover).to_contain_text("not saved yet")
        nurse.press("2", "Enter")
        assert record(served, study) == []
    second = nurse.answer("3")
    assert record(served, study) == [(first, ["breathing"], True, 1), (second, ["pain"], True, 1)]
