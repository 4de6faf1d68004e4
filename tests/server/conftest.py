import socket
from contextlib import closing

import pytest

from annotation.labelling.studio.client import Studio
from server.jobs import Jobs
from server.web.app import create_app
from server.web.services import Services
from tests.making import PASSWORD
from tests.running import csrf_token


@pytest.fixture
def app(home, database):
    """The app alone, with no Label Studio behind it."""
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed_port.getsockname()[1]}"
        with closing(Studio(url, "token")) as studio, closing(Jobs(home, database)) as jobs:
            yield create_app("secret", Services(home, database, studio, jobs))


@pytest.fixture
def sign_in(app):
    def sign_in(name, password=PASSWORD):
        client = app.test_client()
        form = {"username": name, "password": password}
        form["csrf_token"] = csrf_token(client.get("/login").text)
        client.reply = client.post("/login", data=form)
        return client

    return sign_in
