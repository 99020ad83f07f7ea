"""All that is stored about one driver, as a ZIP of CSV files."""

import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress

import pyarrow as pa
from geoalchemy2 import Geometry
from sqlalchemy import ARRAY, JSON, Connection, LargeBinary, Table, Text, Uuid, select

from app.db.engine import transaction
from app.db.queries import among
from app.db.tables.all_tables import metadata
from app.db.tables.drivers import tracks
from app.db.tables.staleness import stale_drivers
from app.db.tables.trajectories import trajectories
from app.services.drivers import answers
from app.services.drivers.models import Using
from app.services.errors import NotFound, not_found
from app.services.live import provisional
from app.services.slices import export
from app.services.slices.selection import Wanted
from app.services.table_formats import file_parts
from app.services.trips import staleness
from app.services.trips.filters import Filter
from app.services.trips.open_trips import IS_OPEN
from app.services.trips.stored import load_trajectories
from odograph.spreadsheet import csv_parts
from odograph.trajectories import Trajectories

BLOCK_BYTES = 2**20
_ROWS = 5_000


def archive(fleet_id: int, driver_id: str) -> Iterator[bytes]:
    """Made on disk first, so that a slow reader holds no connection."""
    file = tempfile.TemporaryFile()  # noqa: SIM115 (closed by the iterator)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:
        for name, parts in _members(fleet_id, driver_id):
            with zipped.open(f"{name}.csv", "w", force_zip64=True) as member:
                member.writelines(parts)

    def blocks() -> Iterator[bytes]:
        with file:
            file.seek(0)
            yield from iter(lambda: file.read(BLOCK_BYTES), b"")

    return blocks()


def _members(fleet_id: int, driver_id: str) -> Iterator[tuple[str, Iterable[bytes]]]:
    theirs = {"fleet_id": fleet_id, "driver_id": driver_id}
    with transaction() as db:
        ids = db.scalars(select(trajectories.c.id).filter_by(**theirs)).all()
        if not ids:
            raise not_found("driver", driver_id)
        yield "fixes", _csv(_fixes(db, fleet_id, list(ids)))
        for table in metadata.sorted_tables:
            if "driver_id" in table.c and table not in (stale_drivers, tracks):
                yield table.name, _csv(_rows(db, table, theirs))
    sliced = export.tables(fleet_id, Wanted(Filter(driver_id)))
    yield "slices", file_parts("csv", export.schema(), sliced, ())
    with suppress(NotFound), Using(fleet_id, driver_id) as driver:
        yield "places", _csv([pa.Table.from_pylist(answers.shaped(driver, driver.model.places()))])


def _fixes(db: Connection, fleet_id: int, ids: list[int]) -> Iterator[pa.Table]:
    """The columns are those that any trip has, so the trips are read twice."""
    names = {name: None for trips in _trips(db, fleet_id, ids) for name in trips.fixes.columns}
    for trips in _trips(db, fleet_id, ids):
        columns = {name: trips.fixes.optional(name) for name in names}
        frame = Trajectories(trips.trips, trips.fixes.select([]).assign(**columns)).frame()
        frame["trajectory"] = trips.trips["id"].to_numpy()[frame["trajectory"]]
        yield pa.Table.from_pandas(frame.rename(columns={"trajectory": "trajectory_id"}))


def _trips(db: Connection, fleet_id: int, ids: list[int]) -> Iterator[Trajectories]:
    """A trip that is under way is stored only as it was when it opened, so it is derived afresh."""
    under_way = select(trajectories.c.id).where(among(trajectories.c.id, ids), IS_OPEN)
    so_far = {id: provisional.so_far(db, fleet_id, id) for id in db.scalars(under_way).all()}
    over = among(trajectories.c.id, [id for id in ids if not so_far.get(id)])
    for some in staleness.in_batches(db, over):
        yield load_trajectories(db, fleet_id, some)
    for id, matched in so_far.items():
        if matched:
            yield Trajectories(matched.trajectories.trips.assign(id=id), matched.trajectories.fixes)


def _rows(db: Connection, table: Table, theirs: dict[str, object]) -> Iterator[pa.Table]:
    columns = [
        c.cast(Text).label(c.name) if isinstance(c.type, ARRAY | JSON | Uuid) else c
        for c in table.c
        if not isinstance(c.type, LargeBinary | Geometry) and c.name != "fleet_id"
    ]
    query = select(*columns).where(*(table.c[name] == value for name, value in theirs.items()))
    rows = db.execute(query.order_by(*table.primary_key).execution_options(yield_per=_ROWS))
    for some in rows.mappings().partitions():
        yield pa.Table.from_pylist([dict(row) for row in some])


def _csv(tables: Iterable[pa.Table]) -> Iterator[bytes]:
    for number, table in enumerate(tables):
        header, body = csv_parts(table.schema, [table])
        yield body if number else header + body
