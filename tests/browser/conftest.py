import os
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.people import Nurse, sign_in
from tests.conftest import unavailable

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def browser():
    names = (
        os.environ.get("WARDRANK_TEST_BROWSER"),
        "chromium",
        "chromium-browser",
        "google-chrome",
    )
    program = next((path for name in names if name and (path := shutil.which(name))), None)
    if program is None:
        unavailable("No Chromium on PATH; install it, or set WARDRANK_TEST_BROWSER")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page_of(browser, server):
    """Sign a person in, in a browser of her own."""
    with ExitStack() as stack:

        def page_of(name):
            context = stack.enter_context(browser.new_context(base_url=server.url))
            context.set_default_timeout(60_000)
            page = context.new_page()
            page.goto("/")
            sign_in(page, name)
            return page

        yield page_of


@pytest.fixture
def nurse_of(page_of):
    return lambda study, name="a": Nurse(page_of(f"{study.name}-{name}"))
