"""The parameter `fields`, by which a caller chooses the columns of a file or a list."""

from typing import Annotated

from fastapi import Depends, Query


async def _fields(
    fields: Annotated[
        list[str] | None,
        Query(description="Only these, in this order. Separate them by commas, or repeat it."),
    ] = None,
) -> list[str]:
    names = (name.strip() for given in fields or () for name in given.split(","))
    return list(dict.fromkeys(filter(None, names)))


Fields = Annotated[list[str], Depends(_fields)]  # empty: all
