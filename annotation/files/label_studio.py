"""Reading Label Studio's tasks, exported or fetched, as rows of labels, one for each annotation."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from operator import itemgetter
from typing import Any

from annotation.files.formats.headers import Columns, column_name
from annotation.files.formats.json_lines import json_row
from annotation.files.formats.mistakes import FileError, Place
from annotation.files.formats.rows import TICKS, Row
from annotation.files.formats.source import Source
from annotation.files.formats.text import read_lines
from annotation.files.formats.times import in_utc, read_time
from learners.messages import all_of

_NO_TOPIC = {"_", "none", "none_of_these", "ei_mikään", "ei_mikään_näistä"}
_YES = """
    relevant related present mentioned applies applicable y relevantti olennainen oleellinen
    liittyy mainittu on"""
_NO = "irrelevant nonrelevant unrelated absent n epärelevantti epäolennainen ei_liity ei_ole"
_VERDICTS = TICKS | dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
TEXT_AREAS = ("annotator", "guideline_version", "not_asked", "given_at")
"""The columns that our own export writes into each annotation."""
_DENIAL = re.compile(r"(?:not|non|no|ei)_(.+)")


class TaskData(str):
    """A cell that came with the task, and is nobody's answer."""


@dataclass(frozen=True)
class _Annotation:
    place: Place
    cells: dict[str, object]
    """The task's data, and the annotator."""
    chosen: dict[str, list[str]]
    """By the name of each Choices."""


def is_export(source: Source) -> bool:
    if source.project:
        return True
    if source.suffix != ".json" or not source.path.is_file():
        return False
    with source.path.open("rb") as file:
        return file.read(200).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"[")


def read_export(
    source: Source, columns: Columns, *, topics: Sequence[str]
) -> Generator[Row, None, None]:
    """A Choices about one topic is a column of ticks, and so is each choice of any other."""
    annotations = list(_annotations(source))
    offered = {
        column_name(name): [column_name(value) for value in values]
        for name, values in (source.project.offered if source.project else {}).items()
    }
    choices = _Choices(annotations, offered, columns, topics)
    ticked = list(source.mistakes.map(lambda a: (a, choices.ticks(a)), annotations))
    possible = [*(ticks for _, ticks in ticked), *choices.offered_ticks(Place(source.name))]
    names = list(dict.fromkeys([*(name for ticks in possible for name in ticks), *choices.single]))
    # Where a Choices offers a no, leaving it empty is none.
    refusable = {name for ticks in possible for name, tick in ticks.items() if not tick}
    found = columns.find(names)
    # A topic that nobody chose is in no result. With a choice unexplained, it may be that one.
    # A study's topic may be newer than the project, so there it is left without a column.
    if len({index for topic in topics for index in found.get(topic, ())}) == len(names):
        names += [topic for topic in topics if topic not in found and topic in columns.required]
    # A field of the task's data that is named like a topic is nobody's answer.
    wanted = {
        key
        for key in {key for annotation in annotations for key in annotation.cells}
        if column_name(key) not in names and columns.find([key]).keys().isdisjoint(topics)
    }
    keys: list[str] | None = None
    for annotation, ticks in ticked:
        cells = {key: value for key, value in annotation.cells.items() if key in wanted}
        gaps = {*refusable, *str(cells.get("not_asked") or "").split()}
        cells |= {name: ticks.get(name, None if name in gaps else False) for name in names}
        if keys != (keys := list(cells)):
            positions = columns.positions(annotation.place, keys)
            answers = [name for name, index in positions.items() if keys[index] in names]
        with source.mistakes:
            row = json_row(annotation.place, list(cells.values()), positions, columns)
            # The task's data may hold 0s and 1s too, which are no topic.
            read = {
                name: cell if name in columns.known or name in answers else TaskData(cell)
                for name, cell in row.cells.items()
            }
            if unasked := [name for name in answers if not read[name]]:
                read["not_asked"] = " ".join([read.get("not_asked", ""), *unasked])
            yield Row(row.place, read)


class _Choices:
    """What a project's Choices mean, judged from all that they offer or was chosen in them."""

    def __init__(
        self,
        annotations: list[_Annotation],
        configured: dict[str, list[str]],
        columns: Columns,
        topics: Sequence[str],
    ) -> None:
        self._configured = configured
        self._topic = cache(lambda name: next((t for t in columns.find([name]) if t in topics), ""))
        self._all_are_topics = not topics
        offered: dict[str, set[str]] = defaultdict(set)
        for name, chosen in (pair for a in annotations for pair in a.chosen.items()):
            offered[name].update(chosen)
        for name, values in configured.items():
            offered[name].update(values)
        self.single = [name for name, values in offered.items() if self._is_single(name, values)]
        """Those that ask about one topic."""
        others = (value for name in offered.keys() - self.single for value in offered[name])
        self._shared = {value for value, count in Counter(others).items() if count > 1}

    def ticks(self, annotation: _Annotation) -> dict[str, bool]:
        ticks = {}
        for name, chosen in annotation.chosen.items():
            if name not in self.single:
                for value in (value for value in chosen if value not in _NO_TOPIC):
                    apart = value in self._shared and not self._topic(value)
                    ticks[f"{name}_{value}" if apart else value] = True
            elif (said := {self._verdict(name, value) for value in chosen}) in ({True}, {False}):
                ticks[name] = True in said
            elif said and (self._topic(name) or self._all_are_topics):
                raise annotation.place.error(
                    "studio_export.unclear_choice",
                    "it is unclear whether {chosen} is a yes or a no for {name}. Call the "
                    "choices Relevant and Not relevant, or Yes and No.",
                    chosen=all_of(map(repr, chosen)),
                    name=name,
                )
        return ticks

    def offered_ticks(self, place: Place) -> Iterator[dict[str, bool]]:
        """Give what each choice on offer would say of a topic, whether or not anyone chose it."""
        for name, values in self._configured.items():
            for value in values:
                with suppress(FileError):  # An unclear choice is refused only where it is chosen.
                    ticks = self.ticks(_Annotation(place, {}, {name: [value]}))
                    yield {column: tick for column, tick in ticks.items() if self._topic(column)}

    def _is_single(self, name: str, values: set[str]) -> bool:
        if any(self._topic(value) not in ("", self._topic(name)) for value in values):
            return False
        said = {self._verdict(name, value) for value in values - _NO_TOPIC}
        return bool(self._topic(name) or said - {None})

    def _verdict(self, name: str, value: str) -> bool | None:
        if value in _VERDICTS:
            return _VERDICTS[value]
        if value == name or (self._topic(name) and self._topic(value) == self._topic(name)):
            return True
        denied = _DENIAL.fullmatch(value)
        return False if value in _NO_TOPIC or (denied and self._verdict(name, denied[1])) else None


def _tasks(source: Source) -> Any:
    if source.project:
        return source.project.tasks
    try:
        with closing(read_lines(source, longest=-1)) as lines:
            return json.loads("".join(lines))
    except (json.JSONDecodeError, RecursionError):
        raise source.error(
            "studio_export.broken", "this is not whole JSON. Export it from Label Studio again."
        ) from None


def _annotations(source: Source) -> Iterator[_Annotation]:
    for position, task in enumerate(_tasks(source), start=1):
        match task:
            case {"id": int(number), "data": dict(data), "annotations": list(annotations)}:
                pass
            case _:
                raise source.error(
                    "studio_export.no_task",
                    "item {number} is not a Label Studio task with its id, data and "
                    "annotations. Export in the format JSON, not JSON-MIN.",
                    number=position,
                )
        place = Place(source.name, "task", number)
        data = {key: value for key, value in data.items() if column_name(key) != "annotator"}
        if not Columns(["phrase_id"]).find(list(data)):
            data["phrase_id"] = f"project-{task.get('project', 0)}-task-{number}"
        with source.mistakes:
            for cells, result in _latest(place, annotations):
                yield _Annotation(place, data | cells, _chosen(place, result))


def _latest(place: Place, annotations: list[Any]) -> list[tuple[dict[str, str], list[Any]]]:
    """Each annotator's cells and result. Of two, the one that was saved later is her correction."""
    saved = []
    for annotation in annotations:
        match annotation:
            case {"was_cancelled": True}:
                continue  # A skip is no answer.
            case {"result": list(result)} if "annotator" in (
                cells := _user(annotation) | _typed(result)
            ):
                # In Label Studio's own annotations it counts the time away too.
                if _typed(result) and annotation.get("lead_time") is not None:
                    cells["seconds"] = str(annotation["lead_time"])
                saved.append((_order(annotation), cells["annotator"], (cells, result)))
            case _:
                raise place.error(
                    "studio_export.incomplete", "an annotation lacks completed_by or result."
                )
    latest = {name: newest for _, name, newest in sorted(saved, key=itemgetter(0))}
    return [latest[name] for name in dict.fromkeys(name for _, name, _ in saved)]


def numbered_user(number: int) -> str:
    """Name an annotator of whom Label Studio gives only the number."""
    return f"Label Studio user {number}"


def _user(annotation: dict[str, Any]) -> dict[str, str]:
    match annotation.get("completed_by"):
        case {"email": str(name)}:
            return {"annotator": name}
        case int(user):
            return {"annotator": numbered_user(user)}
    return {}


def _typed(result: list[Any]) -> dict[str, str]:
    """What our own export writes in text areas, where one user has imported everyone's answers."""
    cells = {}
    for part in result:
        match part:
            case {"from_name": str(name), "value": {"text": [str(text)]}} if name in TEXT_AREAS:
                cells[name] = text
    return cells


def _order(annotation: dict[str, Any]) -> tuple[datetime, int]:
    time, number = datetime.min, annotation.get("id")  # noqa: DTZ901
    with suppress(ValueError, OverflowError):
        typed = str(annotation.get("updated_at") or annotation.get("created_at"))
        time = in_utc(read_time(typed, bool))
    return time, number if isinstance(number, int) else 0


def _levels(place: Place, choice: object) -> list[str]:
    """Name a choice, and those that it is nested in, which are chosen with it."""
    levels = [
        column_name(str(level)) for level in (choice if isinstance(choice, list) else [choice])
    ]
    if len(levels) > 1 and any(
        level in _VERDICTS or level in _NO_TOPIC or _DENIAL.fullmatch(level) for level in levels
    ):
        raise place.error(
            "studio_export.nested_verdict",
            "the nested choices {levels} hold a yes or a no. Give each topic a Choices of its "
            "own for that.",
            levels=" > ".join(levels),
        )
    return levels


def _chosen(place: Place, result: list[Any]) -> dict[str, list[str]]:
    chosen: dict[str, list[str]] = defaultdict(list)
    for part in result:
        match part:
            case {"value": {"start": _}}:
                raise place.error(
                    "studio_export.spans",
                    "spans were marked inside this task. Wardrank reads projects in which a "
                    "task is one phrase, labelled with Choices.",
                )
            case {"value": {"choices": list(values)}}:
                name = column_name(str(part.get("from_name", "")))
                chosen[name] += (level for value in values for level in _levels(place, value))
            case {"type": "textarea" | "rating"}:
                pass
            case _:
                raise place.error("studio_export.no_choices", "a result is not made with Choices.")
    return chosen
