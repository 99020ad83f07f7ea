"""Tables as the parts of a file, one table in memory at a time."""

import io
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from app.services.geojson import feature_collection
from odograph.errors import InputError, suggestion
from odograph.spreadsheet import csv_parts

FormatName = Literal["parquet", "csv", "geojson"]
_TEXT_ROWS = 1_000
_GROUP_ROWS = 25_000  # the writer remembers each row group until the end, so they must be few


class Format(NamedTuple):
    media_type: str
    parts: Callable[[pa.Schema, Iterable[pa.Table]], Iterator[bytes]]


def check_chosen(fields: Sequence[str], known: Collection[str]) -> None:
    for name in fields:
        if name not in known:
            detail = f"There is no field {name[:100]!r}. {suggestion(name, known)}"
            raise InputError("invalid_request", detail)


def file_parts(
    format: FormatName, schema: pa.Schema, tables: Iterable[pa.Table], fields: Sequence[str]
) -> Iterator[bytes]:
    """With only these columns, or all if none is named. GeoJSON keeps what its shapes need."""
    check_chosen(fields, schema.names)
    shapes = ["geometry"] if "geometry" in schema.names else ["lat", "lon"]
    names = list(dict.fromkeys([*(fields or schema.names), *shapes * (format == "geojson")]))
    chosen = pa.schema(map(schema.field, names))
    return FORMATS[format].parts(chosen, (table.select(names) for table in tables))


def plain_schema(schema: pa.Schema) -> pa.Schema:
    """Text, which no rows show as null or as categories, is always plain strings."""
    kinds = (pa.types.is_null, pa.types.is_dictionary, pa.types.is_large_string)
    return pa.schema(
        field.with_type(pa.string()) if any(kind(field.type) for kind in kinds) else field
        for field in schema
    )


def _parquet(schema: pa.Schema, tables: Iterable[pa.Table]) -> Iterator[bytes]:
    sink, held = io.BytesIO(), schema.empty_table()
    exact = [field.name for field in schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(sink, schema, use_dictionary=exact, write_statistics=exact) as writer:
        for table in tables:
            held = pa.concat_tables([held, table])
            if len(held) >= _GROUP_ROWS:
                writer.write_table(held)
                held = schema.empty_table()
                yield sink.getvalue()
                sink.seek(0)
                sink.truncate()
        writer.write_table(held)
    yield sink.getvalue()


def _geojson(schema: pa.Schema, tables: Iterable[pa.Table]) -> Iterator[bytes]:
    return feature_collection(_features(tables))


def _features(tables: Iterable[pa.Table]) -> Iterator[tuple[str, str]]:
    """A feature for each row: its `geometry`, from well-known text, or else at `lon` and `lat`."""
    for table in _small(tables):
        frame = table.to_pandas(integer_object_nulls=True)
        if "geometry" in frame:
            lines = shapely.from_wkt(frame.pop("geometry").to_numpy(object, na_value=None))
            shapes = [shape or "null" for shape in shapely.to_geojson(lines)]
        else:
            places = zip(frame.lon, frame.lat, strict=True)
            shapes = [f'{{"type":"Point","coordinates":[{x:.7f},{y:.7f}]}}' for x, y in places]
        text = frame.to_json(orient="records", lines=True, date_format="iso", double_precision=7)
        properties = text.split("\n") if len(frame.columns) else ["{}"] * len(shapes)
        yield from zip(shapes, properties, strict=False)


def _small(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    for table in tables:
        for start in range(0, len(table), _TEXT_ROWS):
            yield table.slice(start, _TEXT_ROWS)


FORMATS: dict[FormatName, Format] = {
    "parquet": Format("application/vnd.apache.parquet", _parquet),
    "csv": Format("text/csv", lambda schema, tables: csv_parts(schema, _small(tables))),
    "geojson": Format("application/geo+json", _geojson),
}
