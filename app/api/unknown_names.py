"""Refuse any parameter or field that a call does not know, on every route.

Ignoring one would answer another question than the one asked, or widen a deletion. Trackers are
spared: they send what they have, and a refusal would stall their queues.
"""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import orjson
from fastapi import Request, params
from fastapi.dependencies.utils import get_flat_params
from pydantic import TypeAdapter
from starlette.concurrency import run_in_threadpool

from app.api.bodies import is_multipart
from app.api.credentials import INGEST
from odograph.errors import InputError, suggestion

Json = dict[str, Any]
# The names that JSON may hold: those of an object, those of a list's items, or None for any.
Names = dict[str, "Names"] | list["Names"] | None

# Slips that no spelling would lead from.
_MEANT = {"since": "from", "start": "from", "until": "to", "end": "to", "offset": "cursor"}
_QUICK_BYTES = 50_000  # a longer body is checked off the event loop


class _Known(NamedTuple):
    repeatable: dict[str, bool]  # each parameter of the query
    body: Names


_known: dict[str, _Known] = {}  # by operation


async def refuse_unknown(request: Request) -> None:
    path, route = request.scope["path"], request.scope["route"]
    if not path.startswith(("/v1/", "/auth/")) or path.startswith(INGEST):
        return
    known = _known.get(route.name) or _known.setdefault(route.name, _known_to(route))
    for name, count in Counter(name for name, _ in request.query_params.multi_items()).items():
        if name not in known.repeatable:
            raise refusal("parameter", name, name, known.repeatable)
        if count > 1 and not known.repeatable[name]:
            raise InputError("invalid_request", f"Give the parameter {name} only once.")
    if known.body is None or request.method == "GET" or is_multipart(request):
        return
    if len(body := await request.body()) > _QUICK_BYTES:
        await run_in_threadpool(check_fields, parsed(body), known.body)
    else:
        check_fields(parsed(body), known.body)


def parsed(body: bytes) -> Any:
    """None for what is not JSON, which is for the route to report."""
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError:
        return None


def check_fields(value: Any, names: Names, path: str = "") -> None:
    if isinstance(names, list) and isinstance(value, list):
        for number, item in enumerate(value):
            check_fields(item, names[0], f"{path}{number}.")
    elif isinstance(names, dict) and isinstance(value, dict):
        for name, item in value.items():
            if name not in names:
                raise refusal("field", path + name, name, names)
            if names[name] is not None:
                check_fields(item, names[name], f"{path}{name}.")


@cache
def names_in(annotation: Any) -> Names:
    schema = TypeAdapter(annotation).json_schema()
    return _names(schema, schema.get("$defs", {}))


def refusal(what: str, place: str, name: str, known: Iterable[str]) -> InputError:
    meant = _MEANT[name] if _MEANT.get(name) in set(known) else name
    detail = f"This call has no {what} {place[:100]!r}. {suggestion(meant, known)}"
    return InputError("invalid_request", detail)


def _known_to(route: Any) -> _Known:
    repeatable = {}
    for field in get_flat_params(route.dependant):
        if not isinstance(field.field_info, params.Path | params.Header | params.Cookie):
            annotation: Any = field.field_info.annotation
            schema = TypeAdapter(annotation).json_schema()
            kinds = (option.get("type") for option in schema.get("anyOf", [schema]))
            repeatable[field.alias] = "array" in kinds
    if route.body_field:
        return _Known(repeatable, names_in(route.body_field.field_info.annotation))
    if not (own := (route.openapi_extra or {}).get("requestBody")):
        return _Known(repeatable, {})
    return _Known(repeatable, _names(own["content"].get("application/json", {}).get("schema", {})))


def _names(schema: Json, definitions: Json | None = None) -> Names:
    if definitions and "$ref" in schema:
        return _names(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if options := schema.get("anyOf") or schema.get("oneOf"):
        found = [names for option in options if (names := _names(option, definitions)) is not None]
        if len(found) > 1 and all(isinstance(names, dict) for names in found):
            return {k: v for names in found if isinstance(names, dict) for k, v in names.items()}
        return found[0] if len(found) == 1 else None
    if "properties" in schema and not schema.get("additionalProperties"):
        return {name: _names(own, definitions) for name, own in schema["properties"].items()}
    items = _names(schema["items"], definitions) if "items" in schema else None
    return None if items is None else [items]
