"""One table of figures, and the chart that is drawn from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from annotation.exports.results.charts import Chart
from annotation.files.formats.writing import Cell, write_table


@dataclass(frozen=True)
class Result:
    """An undefined figure is an empty cell, and the row's `remark` says why."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    chart: Chart | None = None

    def csv(self) -> bytes:
        # Remarks hold κ and τ, which Excel reads only after a byte-order mark.
        with TemporaryDirectory() as folder:
            write_table(path := Path(folder) / "result.csv", self.columns, self.rows, bom=True)
            return path.read_bytes()


def remark(*sentences: str | None) -> str | None:
    return " ".join(dict.fromkeys(filter(None, sentences))) or None
