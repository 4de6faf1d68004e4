"""Killing a server's processes at random while three nurses answer and a lead works."""

import random
import socket
import subprocess
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import islice

from sqlalchemy import text

from annotation.db.database import Database
from server.processes.supervisor import MOST_FAILED_STARTS
from tests.faults.chores import doing_chores
from tests.faults.crew import PATIENCE, answering, has_learned_everything, tally
from tests.faults.screens import Screen
from tests.making import NURSES, invented_notes, make_study
from tests.running import Server, eventually

KINDS = ("web", "studio", "worker")


def kill_at_random(home, kills, seed, tell=lambda line: None):
    """Each kill comes during a save, once all the nurses are answering again.

    Returns the kills of each kind, the lead's finished jobs of each kind, and the tally.
    """
    # Closed at once, since an open connection would spare SQLite its recovery after a kill.
    with closing(Database(home.database)) as database, database.write() as session:
        study = make_study(session, notes=invented_notes(20 + kills, 40))
        other = make_study(session, "other")
    draw, begun = random.Random(seed), time.monotonic()
    killed, dead, since_start = Counter(), [], Counter()
    with ExitStack() as stack:
        port = stack.enter_context(_reserved_port())
        server = stack.enter_context(closing(Server(home, "serve", "--port", port)))
        crew = stack.enter_context(answering([Screen(server, study, n, seed) for n in NURSES]))
        chores = stack.enter_context(doing_chores(server, other, home.path.parent))
        for kind, name, pause in islice(_victims(draw), kills):
            since_start[name] += 1
            if since_start[name] == MOST_FAILED_STARTS:
                # Any earlier, the server would take it for a process that cannot start.
                eventually(lambda: "is ready" in server.output.read_text().rpartition("Loading")[2])
            crew.wait_for_answers()
            victim = eventually(partial(_find, server, name, dead), PATIENCE)
            crew.wait_for_a_save()
            # A save takes some hundredths of a second.
            time.sleep(pause * 0.05)
            victim.kill()
            dead.append(victim)
            if kind == "web":
                _start_again(server)
                since_start.clear()
            killed[kind] += 1
            tell(f"{time.monotonic() - begun:5.0f} s  kill {len(dead)}: {name}; {crew}; {chores}")
        crew.wait_for_answers()
        crew.finish()
        chores.finish()
        with closing(Database(home.database)) as database:
            eventually(lambda: has_learned_everything(database, study), PATIENCE)
            found = tally(database, study, crew.screens)
            found.faults.update(chores.faults(database))
            with database.read() as session:
                damage = session.scalars(text("PRAGMA integrity_check")).all()
            found.faults["damage to the database"] = sum(line != "ok" for line in damage)
            return killed, chores.done, found


def kill_if(worker, is_at_work):
    """It is stopped before the second look, so that it cannot finish between look and kill."""
    if not is_at_work():
        return False
    worker.suspend()
    caught = False
    try:
        caught = is_at_work()
    finally:
        (worker.kill if caught else worker.resume)()
    return caught


def _victims(draw):
    """Every kind in each six. Workers come oftener, since nobody waits for one to start."""
    while True:
        for kind in draw.sample(["web", "studio"], 2):
            for queue in draw.choices(["ranker", "study", "icd"], weights=[3, 2, 1], k=2):
                yield "worker", queue, draw.random()
            yield kind, kind, draw.random()


def _find(server, name, dead):
    """A process takes a moment to die, and must not be taken for its successor."""
    assert server.process.poll() is None, server.output.read_text()
    found = server.process if name == "web" else server.child(name)
    return None if found in dead else found


def _start_again(server):
    """As a service manager would, without waiting for it to be ready."""
    server.process.wait()
    with server.output.open("a") as output:
        server.process = subprocess.Popen(
            server.process.args, env=server.environment, stdout=output, stderr=output
        )


@contextmanager
def _reserved_port():
    """Bound but not listening, so that nothing else is given the port between two starts."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield str(holder.getsockname()[1])
