"""Lists, paged by cursor."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Generic, TypeVar
from urllib.parse import urlencode

from fastapi import Depends, Query, Request
from pydantic import BaseModel, Field, TypeAdapter
from pydantic_core import to_json

from odograph.errors import InputError

Item = TypeVar("Item")
Number = Annotated[int, Field(ge=0, lt=2**62)]
Limit = Annotated[int, Query(ge=1, le=10_000, description="Items in a page.")]


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="The URL of the next page, or null at the end.")


@dataclass(frozen=True)
class Pager:
    request: Request
    limit: int
    cursor: str | None

    def by_key(self, fetch: Callable[[Any, int], Sequence[Any]], **key: Any) -> dict[str, Any]:
        """One page of `fetch(after, limit)`. `key` gives the name and type of each sort field."""
        rows = fetch(self._after(*key.values()), self.limit + 1)
        more = len(rows) > self.limit
        last = [rows[self.limit - 1][name] for name in key] if more else None
        return {"items": rows[: self.limit], "next": self._url(last)}

    def by_position(self, fetch: Callable[[slice], Sequence[Any]]) -> dict[str, Any]:
        """One page of a list that is paged by offset. `fetch(rows)` returns that slice of it."""
        (first,) = self._after(Number) or (0,)
        rows = fetch(slice(first, first + self.limit + 1))
        last = [first + self.limit] if len(rows) > self.limit else None
        return {"items": rows[: self.limit], "next": self._url(last)}

    def _after(self, *types: Any) -> tuple[Any, ...] | None:
        return None if self.cursor is None else decoded(self.cursor, *types)

    def _url(self, last: list[Any] | None) -> str | None:
        if last is None:
            return None
        query = [pair for pair in self.request.query_params.multi_items() if pair[0] != "cursor"]
        path = self.request.scope["raw_path"].decode("latin-1").lstrip("/")
        return f"{self.request.base_url}{path}?{urlencode([*query, ('cursor', encoded(last))])}"


def encoded(values: Sequence[Any]) -> str:
    """A cursor."""
    return base64.urlsafe_b64encode(to_json(tuple(values))).decode()


def decoded(cursor: str, *types: Any) -> tuple[Any, ...]:
    try:
        return _adapter(types).validate_json(base64.urlsafe_b64decode(cursor))
    except ValueError:
        raise InputError("invalid_cursor", "Take the cursor from a reply to this call.") from None


@cache
def _adapter(types: tuple[Any, ...]) -> TypeAdapter[Any]:
    return TypeAdapter(tuple[types])  # type: ignore[valid-type]


async def _pager(
    request: Request,
    limit: Limit = 100,
    cursor: Annotated[str | None, Query(description="From a reply's `next`.")] = None,
) -> Pager:
    return Pager(request, limit, cursor)


Paging = Annotated[Pager, Depends(_pager)]
