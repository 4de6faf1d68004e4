"""Which rows are a study's. The foreign keys tell, so no table can be overlooked."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Table, select

from annotation.db.tables import Base, Study


def belongs_to(table: Table, studies: Collection[int]) -> ColumnElement[bool] | None:
    """Whether a row is of one of these studies. None for a table that is no study's."""
    if table is Study.__table__:
        return table.c.id.in_(studies)
    keys = sorted(
        (key for key in table.foreign_keys if key.column.table is not table),
        key=lambda key: (bool(key.parent.nullable), key.parent.name != "study_id", key.parent.name),
    )
    for key in keys:
        if (parents := belongs_to(key.column.table, studies)) is not None:
            return key.parent.in_(select(key.column).where(parents))
    return None


def children_first() -> list[type[Base]]:
    """All tables, each before those that it refers to."""
    classes = {mapper.local_table: mapper.class_ for mapper in Base.registry.mappers}
    return [classes[table] for table in reversed(Base.metadata.sorted_tables)]
