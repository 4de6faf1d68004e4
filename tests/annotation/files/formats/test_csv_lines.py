import csv
import io
import math

from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.files.formats.csv_lines import csv_lines
from annotation.files.formats.formulas import escape

TEXT = st.text('aä1 _,"\r\n\t;=-+@\xa0\u2028\0', max_size=6)
KINDS = [TEXT, st.integers(), st.datetimes(), st.booleans(), st.none()]
COLUMN = st.sampled_from([*KINDS, st.one_of(KINDS)]).flatmap(
    lambda cells: st.lists(cells, min_size=3, max_size=3)
)
SEEDED = settings(derandomize=True, deadline=None, max_examples=300, database=None)


@SEEDED
@given(st.lists(COLUMN, min_size=1, max_size=3))
def test_the_lines_are_those_of_pythons_own_writer(columns):
    guarded = [[escape(c) if isinstance(c, str) else c for c in column] for column in columns]
    csv.writer(lines := io.StringIO()).writerows(zip(*guarded, strict=True))
    assert csv_lines(columns) == lines.getvalue().encode()


@SEEDED
@given(st.lists(st.floats() | st.just(math.nan), max_size=4))
def test_every_number_is_read_back_exactly(numbers):
    assert [repr(float(line)) for line in csv_lines([numbers]).split()] == list(map(repr, numbers))
