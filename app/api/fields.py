"""Parameters that are lists of names, such as `fields`, which chooses a reply's columns."""

from typing import Annotated

from fastapi import Depends, Query
from pydantic import BeforeValidator

SEVERAL = "Separate several by commas, or repeat it."


def _names(given: list[str]) -> list[str]:
    names = (name.strip() for text in given for name in text.split(","))
    return list(dict.fromkeys(filter(None, names)))


# Not for the names of a user's own columns, which may hold commas.
COMMAS = BeforeValidator(_names)


async def _fields(
    fields: Annotated[
        list[str] | None, COMMAS, Query(description=f"Only these, in this order. {SEVERAL}")
    ] = None,
) -> list[str]:
    return fields or []


Fields = Annotated[list[str], Depends(_fields)]  # empty: all
