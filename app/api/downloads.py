"""Replies that are files rather than JSON."""

from collections.abc import Iterable
from typing import Any

from fastapi import Response
from fastapi.responses import StreamingResponse

from app.services.table_formats import FORMATS

CSV = FORMATS["csv"].media_type
TABLES = tuple(table_format.media_type for table_format in FORMATS.values())

_BINARY = {"type": "string", "format": "binary"}
_SCHEMAS = {
    CSV: {"type": "string"},
    FORMATS["geojson"].media_type: {"type": "object", "title": "FeatureCollection"},
}


def gives_file(*media_types: str) -> dict[str, Any]:
    """The keyword arguments of a route that replies with a file of one of these types."""
    content = {name: {"schema": _SCHEMAS.get(name, _BINARY)} for name in media_types}
    return {"response_class": Response, "responses": {200: {"content": content}}}


def attachment(file_name: str, media_type: str, parts: Iterable[bytes]) -> Response:
    """Stream `parts` as a file that a browser saves."""
    headers = {"Content-Disposition": f'attachment; filename="{file_name}"'}
    return StreamingResponse(parts, headers=headers, media_type=media_type)
