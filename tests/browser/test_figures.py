import pytest

from annotation.training.runs import latest_model
from tests.making import NURSES, answer_next, invented_notes, member
from tests.running import eventually

pytestmark = pytest.mark.browser

ASTRAY = """() => [...document.querySelectorAll("main :is(th, td)")].filter((cell) => {
  if (cell.closest(".wr-stacked") && innerWidth <= 640) {
    return cell.getBoundingClientRect().right > innerWidth && !cell.closest("thead");
  }
  const heading = cell.closest("table").tHead?.rows[0].cells[cell.cellIndex] ?? cell;
  const gap = heading.getBoundingClientRect().left - cell.getBoundingClientRect().left;
  return getComputedStyle(cell).display !== "table-cell" || Math.abs(gap) > 1;
}).map((cell) => cell.textContent)"""


def test_every_figure_stands_under_its_own_heading(server, served, page_of):
    study = server.study(served, notes=invented_notes(4, 10))
    with served.write() as session:
        for name in NURSES:
            answer_next(session, member(session, study, name), 99)

    def model():
        with served.read() as session:
            return latest_model(session, study.id, "ranker")

    eventually(model)
    lead = page_of(f"{study.name}-lead")
    for path in ("", "agreement", "ranker", "patients", "people", "audit"):
        lead.goto(f"/studies/{study.name}/{path}")
        for width in (1280, 360):
            lead.set_viewport_size({"width": width, "height": 800})
            assert lead.evaluate(ASTRAY) == [], (path, width)
