import csv
import io
import random
import struct
from datetime import datetime

import numpy as np

from annotation.files.formats.csv_lines import csv_lines
from annotation.files.formats.formulas import escape

MOMENT = datetime.fromisoformat("2026-01-02T07:00")


def test_the_lines_are_those_of_the_csv_module():
    rng = random.Random(0)
    kinds = [
        lambda: "".join(rng.choices('aä1 ,;"\n\r\t=-\ud800', k=rng.randrange(5))),
        lambda: struct.unpack("d", rng.randbytes(8))[0],
        lambda: rng.gauss() * 10 ** rng.randint(-6, 18),
        lambda: rng.choice([0.0, -0.0, 1.0, 1e-4, 1e16, float("nan"), float("inf")]),
        lambda: rng.choice([0, 1, -5, 10**18]),
        lambda: rng.choice([None, MOMENT]),
        lambda: rng.choice([None, 2.5]),
        lambda: rng.choice([None, True, 1, 1.0, np.float64(0.5), MOMENT]),
    ]
    for _ in range(2000):
        rows = rng.randrange(6)
        mixes = [rng.choices(kinds, k=rng.choice([1, 1, 2])) for _ in range(rng.randint(1, 3))]
        columns = [tuple(rng.choice(mix)() for _ in range(rows)) for mix in mixes]
        guarded = ([escape(c) if isinstance(c, str) else c for c in column] for column in columns)
        csv.writer(expected := io.StringIO()).writerows(zip(*guarded, strict=True))
        assert csv_lines(columns) == expected.getvalue().encode(errors="replace")
