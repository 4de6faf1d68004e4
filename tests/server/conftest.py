import socket
from contextlib import closing

import pytest
from jinja2 import FileSystemBytecodeCache

from annotation.labelling.studio.client import Studio
from server.jobs import Jobs
from server.web.app import create_app
from server.web.services import Services
from tests.making import PASSWORD
from tests.running import csrf_token


@pytest.fixture(scope="session")
def compiled_templates(tmp_path_factory):
    return FileSystemBytecodeCache(str(tmp_path_factory.mktemp("templates")))


@pytest.fixture
def app(home, database, compiled_templates):
    """The app alone, with no Label Studio behind it."""
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed_port.getsockname()[1]}"
        with closing(Studio(url, "token")) as studio, closing(Jobs(home, database)) as jobs:
            app = create_app("secret", Services(home, database, studio, jobs))
            app.jinja_env.bytecode_cache = compiled_templates
            yield app


@pytest.fixture
def sign_in(app):
    def sign_in(name, password=PASSWORD):
        client = app.test_client()
        form = {"username": name, "password": password}
        form["csrf_token"] = csrf_token(client.get("/login").text)
        client.reply = client.post("/login", data=form)
        return client

    return sign_in
