"""Tables whose columns have types: Parquet, GeoParquet, GeoPackage and data frames."""

import json
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from odograph.errors import InputError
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
        with _reading(member.source):
            yield from _numbered(file.iter_batches(65_536))

    sheet = Sheet(member.source, "geoparquet" if geo else "parquet", read, names)
    sheet.crs = json.dumps(crs) if isinstance(crs, dict) else crs
    if geometry in names:
        sheet.columns = {"geometry": geometry}
    elif geometry:
        sheet.columns = {"lon": f"{geometry}.x", "lat": f"{geometry}.y"}
    yield sheet


def read_geopackage(member: Member, options: ReadOptions) -> Iterator[Sheet]:
    """Each layer is a table."""
    import pyogrio

    if member.head[68:70] != b"GP":  # SQLite's place for the id of an application
        detail = f"{member.source} is a database, but no GeoPackage. Export its positions as CSV."
        raise InputError("unknown_format", detail)

    def read(layer: str) -> Iterator[Batch]:
        opened = pyogrio.open_arrow(path, layer=layer, use_pyarrow=True, datetime_as_string=True)
        with _reading(member.source), opened as (_, batches):
            yield from _numbered(batches)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "source.gpkg")
        with path.open("wb") as copy:
            shutil.copyfileobj(member.open(), copy, limits.MB)
        with _reading(member.source), warnings.catch_warnings(action="ignore"):
            layers = {n: pyogrio.read_info(path, layer=n) for n, _ in pyogrio.list_layers(path)}
        for layer, about in layers.items():
            sheet = Sheet(f"{member.source}/{layer}", "geopackage", partial(read, layer))
            sheet.names, sheet.name = list(about["fields"]), layer * (len(layers) > 1)
            if str(about["geometry_type"]).startswith(("Point", "Unknown")):
                sheet.columns, sheet.crs = {"geometry": about["geometry_name"]}, about["crs"]
                sheet.names.append(about["geometry_name"])
            yield sheet


def _numbered(batches: Iterator[pa.RecordBatch]) -> Iterator[Batch]:
    done = 0
    for batch in batches:
        batch.validate(full=True)
        yield Batch(_flat(pa.table(batch)), np.arange(len(batch)) + done + 1)
        done += len(batch)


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
        RuntimeError,  # as GDAL's are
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
