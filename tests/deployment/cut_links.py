"""The documented cluster on several hosts, with links cut while three nurses answer.

One host has nginx, Label Studio, PostgreSQL, Redis and the nurses. Each of two web hosts has one
cable to the first two and another to the last two. Each of two worker hosts has one cable.
"""

import secrets
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from types import SimpleNamespace

from annotation.db.database import Database
from annotation.db.tables import Training
from annotation.training.runs import latest_run
from server.settings import Settings
from tests.daemons import free_port, program, run_nginx, run_postgres, run_redis
from tests.deployment.cluster import certify, home_with, shipped
from tests.deployment.hosts import Cable, new_host
from tests.faults.crew import PATIENCE, answering, has_learned_everything, tally
from tests.faults.screens import Screen
from tests.making import NURSES, invented_notes, make_study
from tests.running import COMMAND, Running, Server, eventually

EVERYWHERE = "0.0.0.0"
"""Every address of a host that has no way out."""
SCREEN_WAITS = 30
PLAIN = ("--host", EVERYWHERE, "--allow-plain-http")


def run_on_hosts_of_its_own():
    """Prints what happened. Returns a status other than 0 if anything was lost."""
    with new_host() as host:
        code = f"from {__name__} import _main; _main()"
        command = [program("ip"), "netns", "exec", host, sys.executable, "-c", code]
        root = Path(__file__).parents[2]
        return subprocess.run(command, cwd=root).returncode


def _main():
    with tempfile.TemporaryDirectory(prefix="wardrank-hosts-") as name, _cluster(Path(name)) as up:
        with up.database.write() as session:
            study = make_study(session, notes=invented_notes(200, 40))
        screens = [Screen(up, study, n, 0, verify=up.trust, timeout=SCREEN_WAITS) for n in NURSES]
        with answering(screens) as crew:
            for what, cable in (("the proxy", up.webs[0].front), ("PostgreSQL", up.webs[1].back)):
                crew.wait_for_answers()
                crew.wait_for_a_save()
                with cable.cut():
                    began = time.monotonic()
                    crew.wait_for_answers()
                    took = time.monotonic() - began
                print(f"a web host without {what}: all were answering again after {took:.0f} s")
            lost = _cut_off_a_run(up, study)
            crew.wait_for_answers()
            crew.finish()
        eventually(lambda: has_learned_everything(up.database, study), PATIENCE)
        found = tally(up.database, study, screens)
        with up.database.read() as session:
            state = session.get_one(Training, lost).state
        found.faults["runs stored by a worker that was cut off"] = int(state != "failed")
    print(found)
    sys.exit(any(found.faults.values()))


def _cut_off_a_run(up, study):
    """Cut a worker off in the middle of a run, until another has taken over. Gives the run's id."""

    def latest(state):
        with up.database.read() as session:
            return latest_run(session, study.id, state)

    def stopped_at_work():
        if not latest("running"):
            return None
        training.suspend()
        # Whatever it had sent already arrives.
        time.sleep(0.5)
        return latest("running") or training.resume()

    training = eventually(lambda: up.worker.child("ranker"))
    run = eventually(stopped_at_work)
    with up.worker_cable.cut():
        training.resume()
        began, (second, _) = time.monotonic(), up.start_worker()
        eventually(lambda: (done := latest("trained")) and done.id > run.id, PATIENCE)
        print(f"a worker host cut off: another had trained after {time.monotonic() - began:.0f} s")
    # So the first must take up its work again.
    second.close()
    return run.id


@contextmanager
def _cluster(folder):
    numbers, port = count(), free_port()
    with ExitStack() as stack:
        enter = stack.enter_context
        postgres = enter(run_postgres(host=EVERYWHERE))
        database_url = enter(postgres.database())
        redis_url = enter(run_redis(folder, host=EVERYWHERE))
        token, secret = secrets.token_hex(20), secrets.token_hex(20)
        alone = home_with(folder / "studio", Settings(studio_token=token))
        studio = enter(closing(Server(alone, "studio", "--port", "0", *PLAIN)))

        def data_over(cable):
            urls = (f"{database_url}?sslmode=disable", redis_url)
            return Settings(*(url.replace("127.0.0.1", cable.near) for url in urls))

        def start(host, settings, *arguments):
            home = home_with(folder / host, settings)
            on_host = ("netns", "exec", host, COMMAND, *arguments)
            return enter(closing(Running(home, *on_host, command=program("ip"))))

        def start_web():
            host = enter(new_host())
            front, back = (Cable(host, next(numbers)).plug() for _ in range(2))
            settings = replace(
                data_over(back),
                studio_url=f"http://{front.near}:{studio.port}",
                studio_token=token,
                public_url=f"https://127.0.0.1:{port}",
                proxy_address=front.near,
                secret=secret,
            )
            start(host, settings, "serve", "--port", "8000", "--no-workers", *PLAIN)
            return SimpleNamespace(front=front, back=back)

        def start_worker():
            cable = Cable(enter(new_host()), next(numbers)).plug()
            return start(cable.host, data_over(cable), "worker", "--queue", "ranker"), cable

        webs = [start_web(), start_web()]
        worker, worker_cable = start_worker()
        (proxy := folder / "nginx").mkdir()
        trust = certify(proxy)
        site = shipped(proxy, [f"{web.front.far}:8000" for web in webs], port, free_port())
        enter(run_nginx(proxy, site, port))
        yield SimpleNamespace(
            url=f"https://127.0.0.1:{port}",
            trust=trust,
            database=enter(closing(Database(database_url))),
            webs=webs,
            worker=worker,
            worker_cable=worker_cable,
            start_worker=start_worker,
        )
