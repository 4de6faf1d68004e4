"""From Enter to the next phrase in Chromium: Wardrank while it trains, against plain Label Studio.

Plain Label Studio has its tasks preloaded, the same labelling configuration, and the machine to
itself. The two take turns. It also counts the key presses that the data sets' answers would take.

Usage: python -m benchmarks.screen DATA_FOLDER [--phrases N] [--labelled N] [--rounds N]
"""

import argparse
import os
import secrets
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from statistics import median

import httpx
import pandas as pd
from playwright.sync_api import Browser, Page, sync_playwright

from annotation.db.database import Database
from annotation.db.tables import Study
from annotation.imports import import_file
from annotation.labelling.queue import open_offers
from annotation.labelling.studio.config import label_config, task_data
from annotation.training.runs import is_behind, latest_run
from benchmarks.rank_queue import PHRASES_PER_NOTE, ticks, write_notes
from server.home import Home
from server.processes.studio import SETTINGS
from tests.browser.people import Nurse, sign_in
from tests.daemons import chromium
from tests.making import NURSES, answer_next, make_study, member
from tests.running import Server, eventually

ANSWERS = 10
READING_MS = 1000

WATCH = """() => {
  const shown = () => document.querySelector(".wr-offer")?.textContent;
  const before = shown();
  window.took = new Promise((resolve) => {
    const began = performance.now();
    (function look() {
      const visible = document.querySelector(".wr-phrase")?.getClientRects().length;
      if (visible && shown() && shown() !== before) resolve(performance.now() - began);
      else requestAnimationFrame(look);
    })();
  });
}"""


def count_presses(data: Path) -> None:
    """An answer takes a press for each topic, the last with Shift, or one for none."""
    for name in ("icu-fi", "gp-en"):
        labels = pd.concat(map(pd.read_csv, (data / name).glob("labels-*.csv")))
        topics = labels.iloc[:, list(labels).index("annotator") + 1 :].sum(axis=1)
        presses = topics.clip(lower=1).mean()
        print(
            f"{name}: {presses:.2f} presses for each of {len(labels):,} answers, "
            f"or {presses + (topics > 0).mean():.2f} with Shift counted as one"
        )


def time_answers(page: Page) -> Iterator[float]:
    page.bring_to_front()
    for _ in range(ANSWERS):
        page.wait_for_timeout(READING_MS)
        page.keyboard.press("1")
        page.wait_for_timeout(100)
        page.evaluate(WATCH)
        page.keyboard.press("Enter")
        yield page.evaluate("window.took")


@contextmanager
def plain_studio(
    browser: Browser, folder: Path, config: str, tasks: list[dict[str, str]]
) -> Iterator[Page]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, token, password = f"http://127.0.0.1:{port}", secrets.token_hex(20), secrets.token_hex(8)
    environment = os.environ | SETTINGS | {"LABEL_STUDIO_HOST": url}
    environment["LABEL_STUDIO_BASE_DATA_DIR"] = str(folder)
    environment["EDITOR_KEYMAP"] = '{"annotation:submit":{"key":"enter","mac":"enter"}}'
    command = [str(Path(sys.executable).with_name("label-studio")), "start", "--no-browser"]
    command += ["--internal-host", "127.0.0.1", "--port", str(port), "--enable-legacy-api-token"]
    command += ["--username", "a@wardrank.invalid", "--password", password, "--user-token", token]
    quiet = subprocess.DEVNULL
    with ExitStack() as stack:
        process = subprocess.Popen(
            command, env=environment, stdout=quiet, stderr=quiet, cwd=folder.parent
        )
        stack.enter_context(process)
        stack.callback(process.kill)
        headers = {"Authorization": f"Token {token}"}
        api = stack.enter_context(
            httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60)
        )

        def is_up() -> bool:
            with suppress(httpx.TransportError):
                return api.get("/api/projects/").is_success
            return False

        eventually(is_up, 300)
        project = api.post("/api/projects/", json={"title": "Plain", "label_config": config}).json()
        api.post(f"/api/projects/{project['id']}/import", json=tasks).raise_for_status()
        page = browser.new_page()
        # This route has Label Studio fetch from the internet, and has no switch.
        session = page.context.new_cdp_session(page)
        session.send("Network.enable")
        session.send("Network.setBlockedURLs", {"urls": ["*heidi-tips*", "https://*"]})
        page.request.get(f"{url}/user/login/")
        csrf = next(c["value"] for c in page.context.cookies() if c["name"] == "csrftoken")
        form = {"email": "a@wardrank.invalid", "password": password, "csrfmiddlewaretoken": csrf}
        page.request.post(f"{url}/user/login/", form=form, max_redirects=0)
        page.goto(f"{url}/projects/{project['id']}/data?labeling=1")
        page.wait_for_selector(".wr-phrase", timeout=120_000)
        yield page


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--phrases", type=int, default=100_000)
    parser.add_argument("--labelled", type=int, default=900)
    parser.add_argument("--rounds", type=int, default=4)
    options = parser.parse_args()
    count_presses(options.data)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        home = Home.at(folder / "home")
        database = stack.enter_context(closing(Database(home.database)))
        write_notes(options.data, folder / "notes.csv", options.phrases // PHRASES_PER_NOTE)
        with database.write() as session:
            study = make_study(session, language="fi", notes={})
            import_file(session, study, "notes", folder / "notes.csv")
            for name in NURSES:
                answer_next(session, member(session, study, name), options.labelled, ticks)
            offers = open_offers(session, member(session, study, "b"), options.rounds * ANSWERS + 1)
            tasks = [task_data(study, offer) for offer in offers]

        def is_idle() -> bool:
            with database.read() as session:
                behind = is_behind(session, session.get_one(Study, study.id), "ranker")
                return not behind and not latest_run(session, study.id, "running")

        server = stack.enter_context(closing(Server(home)))
        playwright = stack.enter_context(sync_playwright())
        browser = playwright.chromium.launch(executable_path=chromium())
        plain = stack.enter_context(
            plain_studio(
                browser, folder / "plain", label_config([""] * len(study.topic_keys)), tasks
            )
        )
        ours = browser.new_page()
        ours.goto(server.url)
        sign_in(ours, "ward-a")
        Nurse(ours).read()
        times: dict[Page, list[float]] = {plain: [], ours: []}
        for _ in range(options.rounds):
            for page, taken in times.items():
                eventually(is_idle, 600)
                taken += time_answers(page)
    theirs, own = map(median, times.values())
    print(f"Plain Label Studio: {theirs:.0f} ms. Wardrank: {own:.0f} ms, {own / theirs:.2f} times")


if __name__ == "__main__":
    main()
