"""Tables as the parts of a file, one table in memory at a time."""

import io
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from app.services.geojson import feature_collection
from odograph.spreadsheet import csv_parts

FormatName = Literal["parquet", "csv", "geojson"]
_TEXT_ROWS = 1_000
_GROUP_ROWS = 25_000  # the writer remembers each row group until the end, so they must be few


class Format(NamedTuple):
    media_type: str
    parts: Callable[[pa.Schema, Iterable[pa.Table]], Iterator[bytes]]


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
    return feature_collection(_points(tables))


def _points(tables: Iterable[pa.Table]) -> Iterator[tuple[str, str]]:
    """A feature at `lon` and `lat` for each row."""
    for table in _small(tables):
        frame = table.to_pandas(integer_object_nulls=True)
        text = frame.to_json(orient="records", lines=True, date_format="iso", double_precision=7)
        for lon, lat, properties in zip(frame.lon, frame.lat, text.splitlines(), strict=True):
            yield f'{{"type":"Point","coordinates":[{lon:.7f},{lat:.7f}]}}', properties


def _small(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    for table in tables:
        for start in range(0, len(table), _TEXT_ROWS):
            yield table.slice(start, _TEXT_ROWS)


FORMATS: dict[FormatName, Format] = {
    "parquet": Format("application/vnd.apache.parquet", _parquet),
    "csv": Format("text/csv", lambda schema, tables: csv_parts(schema, _small(tables))),
    "geojson": Format("application/geo+json", _geojson),
}
