"""Inserting many rows at once, several times faster than SQLAlchemy does."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import JSON, Boolean, Connection, DateTime, Float, Integer, String, Table, insert

Row = dict[str, Any]

_FITS_JSON = (Boolean, DateTime, Float, Integer, JSON, String)


def insert_rows(connection: Connection, table: Table, rows: Sequence[Row]) -> None:
    """All rows name the same columns. They get their ids in this order."""
    rows = _with_defaults(table, rows)
    names = list(rows[0])
    listed = ", ".join(map(connection.dialect.identifier_preparer.quote, names))
    head = f"INSERT INTO {table.name} ({listed})"
    if connection.dialect.name == "sqlite":
        columns = (_converted(connection, table, name, rows) for name in names)
        marks = ", ".join("?" * len(names))
        connection.exec_driver_sql(f"{head} VALUES ({marks})", list(zip(*columns, strict=True)))
    elif all(isinstance(table.c[name].type, _FITS_JSON) for name in names):
        # Otherwise each row is a statement, which the server parses and plans anew.
        connection.exec_driver_sql(
            f"{head} SELECT {listed} FROM json_populate_recordset(NULL::{table.name}, %s::json)",
            (json.dumps(rows, ensure_ascii=False, default=str),),
        )
    else:
        connection.execute(insert(table), rows)


def _with_defaults(table: Table, rows: Sequence[Row]) -> Sequence[Row]:
    defaults: Row = {c.name: c.default for c in table.c if c.default and c.name not in rows[0]}
    if not defaults:
        return rows
    return [
        row
        | {name: own.arg(None) if own.is_callable else own.arg for name, own in defaults.items()}
        for row in rows
    ]


def _converted(
    connection: Connection, table: Table, name: str, rows: Sequence[Row]
) -> Iterable[Any]:
    values = [row[name] for row in rows]
    dialect = connection.dialect
    convert = table.c[name].type.dialect_impl(dialect).bind_processor(dialect)
    return map(convert, values) if convert else values
