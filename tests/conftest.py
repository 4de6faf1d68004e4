import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

DATA = Path(os.environ.get("WARDRANK_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


def unavailable(reason):
    """Skip, except in CI, where a skip would hide a test that never ran."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        unavailable(f"No public data sets in {DATA}; set WARDRANK_TEST_DATA")
    return DATA
