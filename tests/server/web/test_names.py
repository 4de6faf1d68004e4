"""A name is shown as it was typed, and signs in however it is typed."""

import gzip
import sqlite3
from contextlib import closing

import pytest

from annotation.db.database import Database
from annotation.people.accounts import create_user, find_user, new_password
from annotation.people.invitations import accept, find_invitation, invite_first_lead
from learners.errors import WardrankError
from tests.annotation.db.test_migrations import FIRST
from tests.making import PASSWORD
from tests.server.leading import post, soup

NAME = "Äijälä McStrauß"


def test_a_name_keeps_its_capitals_on_every_page(database, sign_in):
    with database.write() as session:
        invitation = find_invitation(session, invite_first_lead(session))
        accept(session, invitation, NAME, new_password(PASSWORD))
    lead = sign_in(NAME.upper())
    assert soup(lead.get("/", follow_redirects=True)).select_one(".wr-name").text == NAME
    post(lead, "/new-study", name="ward", language="en", topics="Pain")
    for path in ("people", "audit"):
        page = soup(lead.get(f"/studies/ward/{path}"))
        assert page.select_one(".wr-name").text == NAME
        assert NAME in page.main.text
        assert NAME.casefold() not in page.text


def test_names_that_differ_only_in_case_are_one_account(session):
    user = create_user(session, NAME, new_password(PASSWORD))
    assert find_user(session, " a\u0308ijälä mcstrauss") is user
    with pytest.raises(WardrankError, match="already"):
        create_user(session, NAME.lower(), new_password(PASSWORD))


def test_an_older_account_gets_back_the_name_that_its_study_kept(tmp_path):
    (path := tmp_path / "first").write_bytes(gzip.decompress(FIRST.read_bytes()))
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE members SET name = 'Ward-A' WHERE name = 'ward-a'")
    with closing(Database(path)) as database, database.read() as session:
        assert [find_user(session, f"ward-{n}").name for n in "ab"] == ["Ward-A", "ward-b"]
