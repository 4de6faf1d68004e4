from concurrent.futures import ThreadPoolExecutor

import pytest
from argon2 import PasswordHasher
from sqlalchemy import update

from annotation.db.tables import Invitation, now
from annotation.people.accounts import find_user
from annotation.people.invitations import invite_first_lead
from annotation.people.members import add_member
from tests.making import PASSWORD, make_study, member
from tests.server.leading import agree, form_on, post, said, secret_in

NEW = {"password": "a new password", "again": "a new password"}


@pytest.fixture
def studies(database):
    with database.write() as session:
        return make_study(session), make_study(session, "other")


def id_of(database, study, name):
    with database.read() as session:
        return member(session, study, name).id


def test_the_first_leads_link_works_once_and_only_on_an_empty_installation(app, database):
    with database.write() as session:
        replaced, token = invite_first_lead(session), invite_first_lead(session)
    assert app.test_client().get(f"/join/{replaced}").status_code == 404
    assert "New study" in post(app.test_client(), f"/join/{token}", username="first", **NEW).text
    assert post(app.test_client(), f"/join/{token}", username="second", **NEW).status_code == 404
    with database.write() as session:
        assert invite_first_lead(session) is None


@pytest.mark.usefixtures("studies")
def test_an_invitation_survives_a_mistake_and_is_then_used_up(app, sign_in):
    link = secret_in(post(sign_in("ward-lead"), "people", name="Mo", role="modeller"))
    guest = app.test_client()
    assert "differ" in post(guest, link, password="a new password", again="x").text
    assert "at least 8" in post(guest, link, password="short", again="short").text
    assert "Snapshots" in post(guest, link, username="someone else", **NEW).text
    assert sign_in("mo", NEW["password"]).get("/").location == "/studies/ward/snapshots"
    assert app.test_client().get(link).status_code == 404


@pytest.mark.usefixtures("studies")
def test_an_invitation_expires(app, database, sign_in):
    link = secret_in(post(sign_in("ward-lead"), "people", name="late", role="nurse"))
    with database.write() as session:
        session.execute(update(Invitation).values(expires_at=now()))
    assert app.test_client().get(link).status_code == 404


@pytest.mark.usefixtures("studies")
def test_inviting_someone_elses_name_does_not_open_her_account(app, sign_in):
    link = secret_in(post(sign_in("ward-lead"), "people", name="other-lead", role="modeller"))
    guest = app.test_client()
    assert post(guest, link, **NEW).status_code == 401
    assert "other" in post(guest, link, current=PASSWORD, **NEW).text


@pytest.mark.usefixtures("studies")
def test_whoever_knew_her_old_password_does_not_follow_her_into_a_new_study(app, sign_in):
    link = secret_in(post(sign_in("ward-lead"), "people", name="other-a", role="lead"))
    earlier, guest = sign_in("other-a"), app.test_client()
    same = dict.fromkeys(("current", "password", "again"), PASSWORD)
    assert "same as the old one" in post(guest, link, **same).text
    post(guest, link, current=PASSWORD, **NEW)
    assert guest.get("/studies/ward/").status_code == 200
    assert earlier.get("/studies/ward/").location == "/login"
    assert sign_in("other-a").reply.status_code == 401


@pytest.mark.usefixtures("studies")
def test_she_changes_her_own_password_and_is_signed_out_elsewhere(sign_in):
    here, elsewhere = sign_in("ward-modeller"), sign_in("ward-modeller")
    assert post(here, "/password", current="a guess", **NEW).status_code == 401
    for _ in range(6):
        short = post(here, "/password", current=PASSWORD, password="short", again="short")
        assert short.status_code == 422
    assert "password is changed" in post(here, "/password", current=PASSWORD, **NEW).text
    assert "password is changed" not in here.get("/password").text
    assert here.get("/").location == "/studies/ward/snapshots"
    assert elsewhere.get("/").location == "/login"
    assert sign_in("ward-modeller", NEW["password"]).reply.status_code == 302


def test_someone_who_left_her_last_study_can_be_invited_afresh(app, database, sign_in, studies):
    lead, hers = sign_in("ward-lead"), id_of(database, studies[0], "modeller")
    agree(lead, post(lead, f"people/{hers}/reset"))
    agree(lead, post(lead, f"people/{hers}/remove"))
    link = secret_in(post(lead, "people", name="ward-modeller", role="modeller"))
    assert "Snapshots" in post(app.test_client(), link, **NEW).text


def test_a_password_is_reset_only_by_a_lead_of_all_her_studies(app, database, sign_in, studies):
    lead, (ward, other) = sign_in("ward-lead"), studies
    link = secret_in(agree(lead, post(lead, f"people/{id_of(database, ward, 'modeller')}/reset")))
    post(app.test_client(), link, **NEW)
    assert sign_in("ward-modeller", NEW["password"]).reply.status_code == 302
    assert sign_in("ward-modeller").reply.status_code == 401

    reset = f"people/{id_of(database, ward, 'a')}/reset"
    early = secret_in(agree(lead, post(lead, reset)))
    with database.write() as session:
        add_member(session, other, find_user(session, "ward-a"), "ward-a", "nurse")
    assert "only if you lead all" in post(lead, reset).text
    assert post(app.test_client(), early, **NEW).status_code == 404
    assert post(lead, f"people/{id_of(database, other, 'b')}/reset").status_code == 404


def test_a_reset_asks_first_and_then_ends_the_old_password_at_once(database, sign_in, studies):
    lead, nurse = sign_in("ward-lead"), sign_in("ward-a")
    asked = post(lead, f"people/{id_of(database, studies[0], 'a')}/reset")
    assert "stops working at once" in said(asked)
    assert nurse.get("/studies/ward/answers").status_code == 200
    assert "Has a link for a new password" in agree(lead, asked).text
    assert nurse.get("/studies/ward/answers").location == "/login"
    assert {sign_in("ward-a", old).reply.status_code for old in (PASSWORD, "")} == {401}
    herself = post(lead, f"people/{id_of(database, studies[0], 'lead')}/reset")
    assert "Change your own password" in said(herself)


def test_a_password_link_can_be_replaced_or_cancelled_by_the_studys_leads_alone(
    app, database, sign_in, studies
):
    lead, reset = sign_in("ward-lead"), f"people/{id_of(database, studies[0], 'a')}/reset"
    first = secret_in(agree(lead, post(lead, reset)))
    asked = post(lead, reset)
    assert "has a link that is not used yet" in said(asked)
    second = secret_in(agree(lead, asked))
    cancel = form_on(lead, "people", "form[action$=cancel]")
    assert post(sign_in("other-lead"), cancel.action.replace("ward", "other")).status_code == 422
    assert [app.test_client().get(link).status_code for link in (first, second)] == [404, 200]
    assert "No password" in cancel.send().text
    assert app.test_client().get(second).status_code == 404
    assert sign_in("ward-a").reply.status_code == 401


@pytest.mark.usefixtures("studies")
def test_inviting_a_name_again_asks_before_the_first_link_stops_working(app, sign_in):
    lead, guest = sign_in("ward-lead"), app.test_client()
    first = secret_in(post(lead, "people", name="Mo", role="nurse"))
    asked = post(lead, "people", name="mo ", role="nurse")
    assert said(asked).startswith("Mo has a link that is not used yet")
    assert guest.get(first).status_code == 200
    second = secret_in(agree(lead, asked))
    assert "replaced or cancelled" in guest.get(first).text
    assert guest.get(second).status_code == 200
    assert "Cancelled a link" in lead.get("/studies/ward/audit").text


@pytest.mark.usefixtures("studies")
def test_commands_say_which_links_they_end(app, sign_in, wardrank):
    lead = sign_in("ward-lead")
    links = [secret_in(post(lead, "people", name=name, role="nurse")) for name in ("Mo", "Jo")]
    for command in (("cancel", "mo"), ("add", "Jo", "--role", "nurse")):
        assert "no longer works" in wardrank("user", *command, "--study", "ward").output
    assert [app.test_client().get(link).status_code for link in links] == [404, 404]
    assert "Nobody" in wardrank("user", "cancel", "Mo", "--study", "ward", fails=True).output
    assert "old password no longer works" in wardrank("user", "password", "Jo").stderr


def test_replacing_a_nurse_ends_her_access_and_is_in_the_audit_trail(database, sign_in, studies):
    lead, nurse = sign_in("ward-lead"), sign_in("ward-a")
    asked = post(
        lead, "people", name="new", role="nurse", replaces=id_of(database, studies[0], "a")
    )
    assert said(asked).startswith("Replace ward-a? This nurse loses access at once")
    assert nurse.get("/studies/ward/answers").status_code == 200
    assert "Invited" not in lead.get("/studies/ward/people").text
    agree(lead, asked)
    assert nurse.get("/studies/ward/answers").status_code == 403
    assert nurse.get("/studies").location == "/login"
    trail = lead.get("/studies/ward/audit").text
    assert all(line in trail for line in ("Signed in", "Took a role away", "new: nurse"))
    assert "other-" not in trail


@pytest.mark.usefixtures("studies")
def test_answers_can_be_saved_while_a_password_is_hashed(
    app, database, sign_in, wardrank, monkeypatch
):
    lead, failures = sign_in("ward-lead"), []
    new, known = (
        secret_in(post(lead, "people", name=name, role="modeller")) for name in ("Mo", "other-a")
    )

    def with_a_save(slow):
        def call(*arguments):
            with ThreadPoolExecutor() as nurse:
                failures.append(nurse.submit(database.probe, 0.01).exception())
            return slow(*arguments)

        return call

    for name in ("hash", "verify"):
        monkeypatch.setattr(PasswordHasher, name, with_a_save(getattr(PasswordHasher, name)))
    for client, path in ((app.test_client(), new), (app.test_client(), known), (lead, "/password")):
        assert post(client, path, current=PASSWORD, **NEW).status_code == 200
    wardrank("user", "add", "Jo", "--study", "ward", "--role", "nurse")
    wardrank("user", "password", "Jo")
    assert set(failures) == {None}


@pytest.mark.usefixtures("studies")
def test_a_password_that_is_reset_meanwhile_no_longer_proves_an_account(
    app, sign_in, wardrank, monkeypatch
):
    link = secret_in(post(sign_in("ward-lead"), "people", name="other-a", role="modeller"))
    verify = PasswordHasher.verify

    def overtaken(*arguments):
        monkeypatch.setattr(PasswordHasher, "verify", verify)
        with ThreadPoolExecutor() as admin:
            admin.submit(wardrank, "user", "password", "other-a").result()
        return verify(*arguments)

    monkeypatch.setattr(PasswordHasher, "verify", overtaken)
    assert post(app.test_client(), link, current=PASSWORD, **NEW).status_code == 401
