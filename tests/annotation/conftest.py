import itertools
import random

import pytest

from tests.annotation.wards import Ward


@pytest.fixture
def new_ward(session, tmp_path):
    random.seed(0)
    names = (f"ward{number}" for number in itertools.count())
    return lambda *topics, **rest: Ward(session, tmp_path, next(names), topics or ("pain",), **rest)


@pytest.fixture
def ward(new_ward):
    return new_ward()


@pytest.fixture
def codes_file(tmp_path):
    def save(*rows, header="patient_id;icd9_code"):
        (tmp_path / "codes.csv").write_text("\n".join([header, *rows]))
        return tmp_path / "codes.csv"

    return save
