"""A real `wardrank serve`, and people who use it over HTTP."""

import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import httpx
import psutil

from tests.making import PASSWORD, make_study

COMMAND = Path(sys.executable).with_name("wardrank")


def eventually(check, seconds=180):
    """The first true value of `check`."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "It never happened"
        time.sleep(0.1)
    return value


def environment_of(home):
    return {**os.environ, **home.settings.as_environment(), "WARDRANK_HOME": str(home.path)}


class Running:
    """A command that goes on until it is stopped."""

    def __init__(self, home, *arguments, command=COMMAND):
        self.home = home
        self.output = home.path.with_suffix(".out")
        self.command = command
        self.environment = environment_of(home)
        with self.output.open("w") as output:
            self.process = subprocess.Popen(
                [command, *arguments],
                env=self.environment,
                cwd=home.path.parent,
                stdout=output,
                stderr=output,
            )
        try:
            eventually(self._is_ready)
        except BaseException:
            self.close()
            raise

    def _is_ready(self):
        assert self.process.poll() is None, self.output.read_text()
        return "Ctrl-C stops it" in self.output.read_text()

    def close(self):
        self.process.terminate()
        self.process.wait(30)

    def run(self, *arguments, check=True, input=None):
        command = [self.command, *map(str, arguments)]
        done = subprocess.run(
            command, env=self.environment, capture_output=True, text=True, input=input
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def child(self, name):
        """Label Studio is "studio", and a worker has its queue's name."""
        word = "server.processes.studio" if name == "studio" else name
        for child in self.children():
            with suppress(psutil.NoSuchProcess):
                if child.status() != psutil.STATUS_ZOMBIE and word in child.cmdline():
                    return child
        return None


class Server(Running):
    def __init__(self, home, *arguments, command=COMMAND):
        super().__init__(home, *(arguments or ["serve", "--port", "0"]), command=command)
        self.url = re.search(r"ready at (\S+)", self.output.read_text())[1]
        self.port = self.url.rpartition(":")[2]
        self._numbers = count(1)

    def is_healthy(self):
        return httpx.get(f"{self.url}/healthz", trust_env=False).status_code == 200

    def study(self, database, **options):
        """A study of its own for one test, so that tests can share the server."""
        with database.write() as session:
            return make_study(session, f"s{next(self._numbers)}", **options)


def csrf_token(html):
    return re.search(r'name="csrf_token" value="([^"]+)"', html)[1]


class Visitor(httpx.Client):
    """Signs in and, for a nurse, makes the requests that her screen makes."""

    def __init__(self, server, name, password=PASSWORD, **options):
        super().__init__(base_url=server.url, trust_env=False, **{"timeout": 60} | options)
        self.headers.update({"Origin": server.url, "Referer": f"{server.url}/"})
        form = {"username": name, "password": password}
        form["csrf_token"] = csrf_token(self.get("/login").text)
        self.landing = self.post("/login", data=form, follow_redirects=True)
        if seat := self.landing.url.params.get("seat"):
            self.headers["X-Wardrank-Seat"] = seat

    def next_task(self, correct=None, **headers):
        return self.post("/studio/api/next", json={"correct": correct}, headers=headers)

    def save(self, task, *choices):
        """The choice "-" is "none of these"."""
        answer = {"ticks": [key for key in choices if key != "-"], "was": task["was"]}
        return self.post(f"/studio/api/offers/{task['data']['offer']}/answer", json=answer)
