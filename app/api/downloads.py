"""Replies that are files rather than JSON."""

import codecs
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Annotated, Any

import pyarrow as pa
from fastapi import Query, Response
from fastapi.responses import StreamingResponse

from app.services.prefetch import ahead
from app.services.table_formats import FORMATS, FormatName, file_parts

CSV = FORMATS["csv"].media_type
TABLES = tuple(table_format.media_type for table_format in FORMATS.values())

Bom = Annotated[
    bool, Query(description="Begin a CSV file with the mark that Excel needs to show accents.")
]

_BINARY = {"type": "string", "format": "binary"}
_SCHEMAS = {
    CSV: {"type": "string"},
    FORMATS["geojson"].media_type: {"type": "object", "title": "FeatureCollection"},
}


def gives_file(*media_types: str) -> dict[str, Any]:
    """The keyword arguments of a route that replies with a file of one of these types."""
    content = {name: {"schema": _SCHEMAS.get(name, _BINARY)} for name in media_types}
    return {"response_class": Response, "responses": {200: {"content": content}}}


def attachment(
    file_name: str, media_type: str, parts: Iterable[bytes], bom: bool = False
) -> Response:
    """Stream `parts` as a file that a browser saves."""
    headers = {"Content-Disposition": f'attachment; filename="{file_name}"'}
    if bom and media_type == CSV:
        parts = chain([codecs.BOM_UTF8], parts)
    return StreamingResponse(parts, headers=headers, media_type=media_type)


def table_file(
    stem: str,
    format: FormatName,
    schema: pa.Schema,
    tables: Iterable[pa.Table],
    fields: Sequence[str],
    bom: bool,
) -> Response:
    """Stream the chosen fields of some tables as one file.

    The tables are made, written out and compressed at the same time, by a thread each.
    """
    parts = ahead(file_parts(format, schema, ahead(tables), fields))
    return attachment(f"{stem}.{format}", FORMATS[format].media_type, parts, bom)
