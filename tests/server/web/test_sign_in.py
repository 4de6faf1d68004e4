import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select, update

from annotation.db.tables import SignIn, User, now
from server.web.auth.access import RULES
from tests.making import PASSWORD, make_study
from tests.running import csrf_token


@pytest.fixture(autouse=True)
def study(database):
    with database.write() as session:
        return make_study(session)


def is_signed_in(client):
    return client.get("/").location != "/login"


@pytest.mark.parametrize(
    ("name", "page"),
    [("ward-a", "/studies/ward/label"), (" Ward-Lead ", "/studies/ward/")],
)
def test_each_role_lands_on_its_own_page(sign_in, name, page):
    assert sign_in(name).get("/").location == page


def test_an_unknown_name_and_a_wrong_password_get_the_same_answer(sign_in):
    for client in (sign_in("nobody"), sign_in("ward-a", "wrong")):
        assert client.reply.status_code == 401
        assert "The name or the password is wrong" in client.reply.text
        assert not is_signed_in(client)


def test_five_failures_lock_that_name_alone(sign_in):
    for name in ("ward-a", "WARD-A", "ward-a ", "ward-a", "ward-a"):
        sign_in(name, "wrong")
    locked = sign_in("ward-a")
    assert locked.reply.status_code == 429
    assert not is_signed_in(locked)
    assert is_signed_in(sign_in("ward-b"))


def test_good_sign_ins_are_not_counted(sign_in):
    assert all(is_signed_in(sign_in("ward-a")) for _ in range(7))


def test_forms_need_their_csrf_token(app, sign_in):
    form = {"username": "ward-a", "password": PASSWORD}
    assert app.test_client().post("/login", data=form).status_code == 400
    lead = sign_in("ward-lead")
    for path in ("/logout", "/studies/ward/settings/paused", "/studies/ward/disagreements"):
        assert lead.post(path, data={"size": 400}).status_code == 400


def test_signing_out_ends_a_copy_of_the_cookie_too(app, sign_in):
    client, copy = sign_in("ward-lead"), app.test_client()
    name = app.config["SESSION_COOKIE_NAME"]
    copy.set_cookie(name, client.get_cookie(name).value)
    assert is_signed_in(copy)
    client.post("/logout", data={"csrf_token": csrf_token(client.get("/studies/ward/").text)})
    assert not is_signed_in(copy)


def test_a_sign_in_expires(database, sign_in):
    client = sign_in("ward-a")
    with database.write() as session:
        session.execute(update(SignIn).values(expires_at=now()))
    assert not is_signed_in(client)


def test_a_new_person_gets_a_random_password_that_is_stored_hashed(wardrank, database, sign_in):
    said = wardrank("user", "add", "Äijälä", "--study", "ward", "--role", "nurse").stdout
    password = re.search(r"Password: (\S+)", said)[1]
    assert is_signed_in(sign_in("äijälä", password))
    with database.read() as session:
        assert (
            session.scalar(select(User).filter_by(name="Äijälä")).password_hash[:9] == "$argon2id"
        )


def test_a_new_password_ends_her_sign_ins(wardrank, sign_in):
    before = sign_in("ward-a")
    wardrank("user", "password", "ward-a", "--password-stdin", input="another one\r\n")
    assert not is_signed_in(before)
    assert is_signed_in(sign_in("ward-a", "another one"))


def test_removing_a_person_closes_the_study_to_her_at_once(wardrank, sign_in):
    wardrank("study", "create", "other", "--language", "en")
    wardrank("user", "add", "ward-a", "--study", "other", "--role", "nurse")
    client = sign_in("ward-a")
    assert client.get("/studies/ward/answers").status_code == 200
    wardrank("user", "remove", "ward-a", "--study", "ward")
    assert not is_signed_in(client)
    assert sign_in("ward-a").get("/studies/ward/answers").status_code == 404


def test_a_nurse_is_told_once_that_her_only_study_has_been_deleted(wardrank, sign_in):
    nurse, removed, lead = sign_in("ward-a"), sign_in("ward-b"), sign_in("ward-lead")
    wardrank("user", "remove", "ward-b", "--study", "ward")
    assert "deleted" not in removed.get("/", follow_redirects=True).text
    wardrank("study", "delete", "ward", "--yes")
    wardrank("study", "create", "ward", "--language", "en")
    page = nurse.get("/studies/ward/label", follow_redirects=True)
    assert "Your study has been deleted" in page.text
    assert "deleted" not in nurse.get("/login").text + lead.get("/login").text
    assert "If your study has been deleted" in sign_in("ward-a").reply.text


def test_only_her_right_password_tells_a_removed_nurse_that_her_part_has_ended(wardrank, sign_in):
    wardrank("user", "remove", "ward-a", "--study", "ward")
    right, wrong = sign_in(" Ward-A"), sign_in("ward-a", "wrong")
    assert "Your part in the study ward has ended. Your answers are kept." in right.reply.text
    assert not is_signed_in(right)
    assert wrong.reply.status_code == 401
    assert "The name or the password is wrong" in wrong.reply.text

    add = ("user", "add", "ward-a", "--study", "ward", "--role", "nurse", "--password-stdin")
    wardrank(*add, input="another one")
    assert sign_in("ward-a").reply.status_code == 401
    assert sign_in("ward-a", "another one").get("/").location == "/studies/ward/label"


def test_a_former_password_buys_no_guesses_at_the_names_next_holder(wardrank, sign_in):
    wardrank("user", "remove", "ward-a", "--study", "ward")
    wardrank("study", "create", "other", "--language", "en")
    wardrank("user", "add", "ward-a", "--study", "other", "--role", "lead")
    statuses = [sign_in("ward-a", guess).reply.status_code for guess in ["wrong", PASSWORD] * 3]
    assert statuses == [401, 403, 401, 403, 401, 429]


def test_a_nurse_with_another_study_is_told_once_which_part_has_ended(wardrank, sign_in):
    wardrank("study", "create", "other", "--language", "en")
    wardrank("user", "add", "ward-a", "--study", "other", "--role", "nurse")
    wardrank("user", "remove", "ward-a", "--study", "ward")
    client = sign_in("ward-a")
    assert "Your part in the study ward has ended" in client.get("/").text
    assert client.get("/").location == "/studies/other/label"


def test_a_route_without_a_rule_is_denied(app, sign_in):
    assert set(app.view_functions) == set(RULES)
    app.add_url_rule("/new", "new", lambda: "secret")
    assert sign_in("ward-lead").get("/new").status_code == 403


def test_a_tab_with_an_old_token_still_signs_her_out(sign_in):
    client = sign_in("ward-a")
    client.post("/logout", data={"csrf_token": "old"}, headers={"Origin": "http://localhost"})
    assert not is_signed_in(client)


def test_guesses_that_come_at_once_are_limited_too(sign_in):
    with ThreadPoolExecutor(12) as pool:
        clients = list(pool.map(lambda _: sign_in("ward-a", "wrong"), range(12)))
    assert sorted(client.reply.status_code for client in clients) == [401] * 5 + [429] * 7


@pytest.mark.parametrize(
    ("name", "open_to_her"),
    [("ward-a", {"nurse"}), ("ward-modeller", {"snapshots"}), ("other-lead", set())],
)
def test_the_leads_routes_are_closed_to_everyone_else(app, database, sign_in, name, open_to_her):
    with database.write() as session:
        make_study(session, "other")
    client, addresses = sign_in(name), app.url_map.bind("localhost")
    form = {"csrf_token": csrf_token(client.get("/studies").text)}
    rules = [rule for rule in app.url_map.iter_rules() if "study" in rule.arguments]
    assert len(rules) > 30
    for rule in (rule for rule in rules if rule.endpoint.split(".")[0] not in open_to_her):
        values = {"study": "ward", "state": "paused", "kind": "ranker", "action": "pause"}
        values = {argument: values.get(argument, 1) for argument in rule.arguments}
        for method in rule.methods & {"GET", "POST"}:
            path = addresses.build(rule.endpoint, values, method)
            status = client.open(path, method=method, data=form).status_code
            assert status == (403 if open_to_her else 404), path
    assert client.get("/new-study").status_code == (403 if open_to_her else 200)
