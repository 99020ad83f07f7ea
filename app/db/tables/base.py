"""What all tables share."""

from textwrap import dedent
from typing import Any

from sqlalchemy import Column, DateTime, ForeignKey, MetaData, func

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


def created_at() -> Column[Any]:
    return required("created_at", Time, server_default=func.now())


def view(name: str, query: str) -> None:
    views[name] = dedent(query).strip()
