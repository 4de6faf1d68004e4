"""Reading Label Studio's JSON export as rows of labels, one for each annotation."""

import json
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from annotation.files.formats.headers import Columns, column_name
from annotation.files.formats.json_lines import json_row
from annotation.files.formats.rows import TICKS, Row
from annotation.files.formats.source import Source, read_lines
from learners.errors import WardrankError

_NO_TOPIC = {"_", "none", "none_of_these", "ei_mikään", "ei_mikään_näistä"}


@dataclass(frozen=True)
class _Annotation:
    place: str
    cells: dict[str, object]
    """The task's data, and the annotator."""
    ticks: dict[str, bool]


def is_export(source: Source) -> bool:
    if source.suffix != ".json" or not source.path.is_file():
        return False
    with source.path.open("rb") as file:
        return file.read(200).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"[")


def read_export(
    source: Source, columns: Columns, *, topics: tuple[str, ...]
) -> Generator[Row, None, None]:
    """Each choice that anyone made is a column of ticks."""
    annotations = list(_annotations(source))
    choices = list(dict.fromkeys(choice for a in annotations for choice in a.ticks))
    found = columns.find(choices)
    # A topic that nobody chose is in no result. With a choice unexplained, it may be that one.
    # A study's topic may be newer than the project, so there it is left without a column.
    if len({index for topic in topics for index in found.get(topic, ())}) == len(choices):
        choices += [topic for topic in topics if topic not in found and topic in columns.required]
    columns = replace(columns, aliases={**columns.aliases, "text": ["phrase"]})
    # A field of the task's data that is named like a topic is nobody's answer.
    wanted = {
        key
        for key in {key for annotation in annotations for key in annotation.cells}
        if column_name(key) not in choices and columns.find([key]).keys().isdisjoint(topics)
    }
    keys: list[str] | None = None
    for annotation in annotations:
        cells = {key: value for key, value in annotation.cells.items() if key in wanted}
        cells |= {choice: annotation.ticks.get(choice, False) for choice in choices}
        if keys != (keys := list(cells)):
            positions = {
                name: index
                for name, index in columns.positions(annotation.place, keys).items()
                if name in columns.known or keys[index] in choices
            }
        yield json_row(annotation.place, list(cells.values()), positions, columns)


def _annotations(source: Source) -> Iterator[_Annotation]:
    try:
        with closing(read_lines(source, longest=-1)) as lines:
            tasks = json.loads("".join(lines))
    except (json.JSONDecodeError, RecursionError):
        raise source.error("this is not whole JSON. Export it from Label Studio again.") from None
    for position, task in enumerate(tasks, start=1):
        match task:
            case {"id": int(number), "data": dict(data), "annotations": list(annotations)}:
                pass
            case _:
                raise source.error(
                    f"item {position} is not a Label Studio task with its id, data and "
                    "annotations. Export in the format JSON, not JSON-MIN."
                )
        place = f"{source.name}, task {number}"
        data = {key: value for key, value in data.items() if column_name(key) != "annotator"}
        if not Columns(["phrase_id"]).find(list(data)):
            data["phrase_id"] = f"project-{task.get('project', 0)}-task-{number}"
        for annotation in annotations:
            match annotation:
                case {"was_cancelled": True}:
                    pass  # A skip is no answer.
                case {"completed_by": {"email": str(name)}, "result": list(result)}:
                    yield _Annotation(place, data | {"annotator": name}, _ticks(place, result))
                case {"completed_by": int(user), "result": list(result)}:
                    cells = data | {"annotator": f"Label Studio user {user}"}
                    yield _Annotation(place, cells, _ticks(place, result))
                case _:
                    raise WardrankError(f"{place}: an annotation lacks completed_by or result.")


def _ticks(place: str, result: list[Any]) -> dict[str, bool]:
    ticks = {}
    for part in result:
        match part:
            case {"value": {"start": _}}:
                raise WardrankError(
                    f"{place}: spans were marked inside this task. Wardrank reads projects in "
                    "which a task is one phrase, labelled with Choices."
                )
            case {"from_name": str(name), "value": {"choices": [str(one)]}} if one.lower() in TICKS:
                ticks[column_name(name)] = TICKS[one.lower()]  # A yes or no for each topic.
            case {"value": {"choices": list(choices)}}:
                names = [column_name(str(choice)) for choice in choices]
                ticks |= {name: True for name in names if name not in _NO_TOPIC}
            case {"type": "textarea" | "rating"}:
                pass
            case _:
                raise WardrankError(f"{place}: a result is not made with Choices.")
    return ticks
