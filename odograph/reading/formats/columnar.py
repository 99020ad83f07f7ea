"""Tables whose columns have types: Parquet, GeoParquet and data frames."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from odograph.reading import limits
from odograph.reading.containers.member import Member, damaged
from odograph.reading.options import ReadOptions
from odograph.reading.tables.headers import distinct_names
from odograph.reading.tables.sheets import Batch, Sheet
from odograph.reading.values.cells import text_array


def read_parquet(member: Member, options: ReadOptions) -> Iterator[Sheet]:
    from pyarrow import parquet

    with _reading(member.source):
        file = parquet.ParquetFile(member.file, pre_buffer=False, buffer_size=limits.MB)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        unpacked = sum(max(0, group.total_byte_size) for group in groups)
        names = _flat(file.schema_arrow.empty_table()).schema.names
        geo = json.loads((file.schema_arrow.metadata or {}).get(b"geo", "{}"))
        geometry = geo.get("primary_column")
        crs = geo["columns"][geometry].get("crs") if geometry else None
    member.allowance.spend(unpacked)
    if file.metadata.num_rows > limits.MAX_ROWS:
        raise limits.too_large(member.source, f"more than {limits.MAX_ROWS:,} rows")

    def read() -> Iterator[Batch]:
        done = 0
        with _reading(member.source):
            for batch in file.iter_batches(65_536):
                batch.validate(full=True)
                yield Batch(_flat(pa.table(batch)), np.arange(len(batch)) + done + 1)
                done += len(batch)

    sheet = Sheet(member.source, "geoparquet" if geo else "parquet", read, names)
    sheet.crs = json.dumps(crs) if isinstance(crs, dict) else crs
    if geometry in names:
        sheet.columns = {"geometry": geometry}
    elif geometry:
        sheet.columns = {"lon": f"{geometry}.x", "lat": f"{geometry}.y"}
    yield sheet


@contextmanager
def _reading(source: str) -> Iterator[None]:
    try:
        yield
    except (
        pa.ArrowException,
        OSError,
        ValueError,
        LookupError,
        AttributeError,
        TypeError,
    ) as error:
        raise damaged(source, error) from error


def _flat(table: pa.Table) -> pa.Table:
    """Structs as dotted columns, and categories as their values."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    columns = [
        column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
        for column in table.columns
    ]
    return pa.table(columns, distinct_names(table.schema.names))


def read_frame(frame: pd.DataFrame, source: str) -> Sheet:
    """A pandas or GeoPandas frame. A named index, or one of times, counts as columns."""
    series = [(str(name), values) for name, values in frame.items()]
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if name is not None or isinstance(values, pd.DatetimeIndex):
            series.append(("time" if name is None else str(name), values))
    columns: dict[str, str] = {}
    crs = None
    if active := getattr(frame, "active_geometry_name", None):
        import shapely

        points = np.array(frame.geometry)
        points[shapely.is_empty(points)] = None
        columns = {"lon": f"{active}.x", "lat": f"{active}.y"}
        series = [pair for pair in series if pair[0] != str(active)]
        series += [(columns["lon"], shapely.get_x(points)), (columns["lat"], shapely.get_y(points))]
        crs = frame.crs.to_wkt() if frame.crs else None
    names = distinct_names([name for name, _ in series])
    table = _flat(pa.table([_arrow(values) for _, values in series], names))

    def read() -> Iterator[Batch]:
        for start in range(0, len(table), limits.MAX_CHUNK_ROWS):
            cells = table.slice(start, limits.MAX_CHUNK_ROWS)
            yield Batch(cells, np.arange(len(cells)) + start + 1)

    return Sheet(source, "frame", read, table.schema.names, columns, name=source, crs=crs)


def _arrow(values: Any) -> Any:
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, ValueError, TypeError, OverflowError):  # objects of mixed types
        return text_array([None if pd.isna(v) is True else str(v) for v in values])
