"""What all tables share."""

from textwrap import dedent
from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    DateTime,
    ForeignKey,
    Identity,
    Integer,
    MetaData,
    Table,
    Text,
    func,
)

metadata = MetaData(naming_convention={"ix": "%(table_name)s_%(column_0_N_name)s"})
views: dict[str, str] = {}

Time = DateTime(timezone=True)


def required(name: str, *args: Any, **options: Any) -> Column[Any]:
    return Column(name, *args, nullable=False, **options)


def owned_by(name: str, target: str, **options: Any) -> Column[Any]:
    """A reference to the row that this one is deleted with."""
    return required(name, ForeignKey(target, ondelete="CASCADE"), **options)


def fleet_id(**options: Any) -> Column[Any]:
    return owned_by("fleet_id", "fleets.id", **options)


def fleet_of_trip(**options: Any) -> Column[Any]:
    """For a row that is deleted with its trip, and so needs no second reference to check."""
    return required("fleet_id", Integer, **options)


def created_at() -> Column[Any]:
    return required("created_at", Time, server_default=func.now())


def authored(name: str, *columns: Any) -> Table:
    """A table of what people have decided or said, each row with its note and its author's name."""
    return Table(
        name,
        metadata,
        Column("id", BigInteger, Identity(), primary_key=True),
        fleet_id(),
        *columns,
        Column("note", Text),
        required("created_by", Text),
        created_at(),
    )


def view(name: str, query: str) -> None:
    views[name] = dedent(query).strip()
