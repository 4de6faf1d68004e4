"""Columns that keep messages as codes with values. Plain text in them stays plain text."""

import json
from typing import Any

from sqlalchemy import JSON, Dialect, Text, TypeDecorator

from annotation.db.actions import BY_CODE, COMMAND_LINE
from learners.messages import Message

_CODE = "$code"


class MessageText(TypeDecorator[str]):
    """One message."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else json.dumps(_stored(value), ensure_ascii=False)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else _restored(json.loads(value))


class MessageJson(TypeDecorator[Any]):
    """JSON with messages anywhere in it but as keys."""

    impl = JSON(none_as_null=True)
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        return _stored(value)

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return _restored(value)


class ActionCode(TypeDecorator[str]):
    """One of `annotation.db.actions`, as its code alone."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value.code if isinstance(value, Message) else value

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        return value and BY_CODE.get(value, value)


class Actor(TypeDecorator[str]):
    """A person's name, or the command line, which is a message."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and str(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        return COMMAND_LINE if value == COMMAND_LINE else value


def _stored(value: Any) -> Any:
    match value:
        case Message():
            # The English serves the command line, and any code that the catalogue has lost.
            return {_CODE: value.code, "values": _stored(value.values), "text": str(value)}
        case dict():
            return {key: _stored(item) for key, item in value.items()}
        case list() | tuple():
            return [_stored(item) for item in value]
    return value


def _restored(value: Any) -> Any:
    match value:
        case dict() if _CODE in value:
            return Message.restore(value[_CODE], value["text"], _restored(value["values"]))
        case dict():
            return {key: _restored(item) for key, item in value.items()}
        case list():
            return [_restored(item) for item in value]
    return value
