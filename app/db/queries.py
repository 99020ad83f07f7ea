"""Parts of queries that many services need."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Column,
    ColumnElement,
    Connection,
    Integer,
    Select,
    Table,
    any_,
    func,
    literal,
    select,
    tuple_,
)
from sqlalchemy.types import UserDefinedType

from app.db.engine import transaction

Query = Select[*tuple[Any, ...]]
Cursor = Sequence[Any] | None  # the sort key of the last row of the page before


class _Untyped(UserDefinedType[str]):
    cache_ok = True


def array_of(numbers: Iterable[float]) -> str:
    """As a parameter to cast. psycopg writes a list of numbers ten times more slowly."""
    return "{" + ",".join(map(str, numbers)) + "}"


def among(column: ColumnElement[Any], values: Iterable[Any]) -> ColumnElement[bool]:
    """`column IN values` with one parameter, however many values there are."""
    if isinstance(column.type, Integer):
        # Untyped, or PostgreSQL would take it as text and parse it again for every row.
        numbers = literal(array_of(values), _Untyped())
        return column == any_(numbers.cast(ARRAY(BigInteger)))
    return column == any_(literal(list(values), ARRAY(column.type)))


def with_ids(table: Table, fleet_id: int, ids: Iterable[int]) -> ColumnElement[bool]:
    """A fleet's rows by id. The sum keeps PostgreSQL from reading the fleet's all to find them."""
    return among(table.c.id, ids) & (table.c.fleet_id + 0 == fleet_id)


def looked_up(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """EXISTS, asked for each outer row. PostgreSQL might otherwise read the whole table."""
    return select(1).where(*conditions).offset(0).exists()


def distinct_values(db: Connection, column: Column[Any], fleet_id: int) -> list[Any]:
    """Of a fleet's rows, by stepping from each to the next in an index on the fleet and column."""
    least = select(column).where(column.table.c.fleet_id == fleet_id).order_by(column).limit(1)
    values = select(least.scalar_subquery().label("value")).cte(recursive=True)
    following = least.where(column > values.c.value).correlate(values).scalar_subquery()
    values = values.union_all(select(following).where(values.c.value.is_not(None)))
    return list(db.scalars(select(values).where(values.c.value.is_not(None))))


def seconds(value: Any) -> ColumnElement[Any]:
    """A time as Unix seconds, or an interval as its seconds."""
    return func.date_part("epoch", value)


def page(
    query: Query, key: Sequence[Any], after: Cursor, limit: int, *, descending: bool = False
) -> Query:
    """The rows that follow the cursor, in the order of the key's columns."""
    if after:
        query = query.where(
            tuple_(*key) < tuple(after) if descending else tuple_(*key) > tuple(after)
        )
    return query.order_by(*(column.desc() if descending else column for column in key)).limit(limit)


def dicts(query: Query) -> list[dict[str, Any]]:
    """The rows of a query that needs no other in its transaction."""
    with transaction() as db:
        return [row._asdict() for row in db.execute(query)]
