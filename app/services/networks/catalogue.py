"""Networks and their ways as rows, for the API, SQL and QGIS."""

import math
from typing import Any
from uuid import UUID

import numpy as np
import orjson
import shapely
from geoalchemy2.shape import from_shape
from sqlalchemy import Connection, Select, func, select

from app.db.bulk import copy
from app.db.engine import transaction
from app.db.queries import Cursor, dicts, page
from app.db.tables.networks import networks, road_ways
from app.services import shapes
from app.services.errors import not_found
from app.services.frames import kmh
from app.services.jobs import Json
from odograph.arrays import Ints
from odograph.geometry import lines
from odograph.roads.limits import LIMIT_SOURCES
from odograph.roads.ways import ROAD_CLASSES, WayFlag, Ways

_INTERNAL = ("fleet_id", "digest", "graph_file_id", "area")


def summaries(fleet_id: int) -> Select[Any]:
    shown = (column for column in networks.c if column.name not in _INTERNAL)
    return select(*shown).filter_by(fleet_id=fleet_id)


def listing(fleet_id: int, after: Cursor, limit: int) -> list[Json]:
    """Newest first."""
    return dicts(page(summaries(fleet_id), [networks.c.serial], after, limit, descending=True))


def get(fleet_id: int, network_id: UUID) -> Json:
    with transaction() as db:
        row = db.execute(summaries(fleet_id).filter_by(id=network_id)).first()
    if row is None:
        raise not_found("network", network_id)
    return row._asdict()


def store_ways(db: Connection, fleet_id: int, network_id: UUID, ways: Ways, entries: Ints) -> None:
    def has(flag: WayFlag) -> Any:
        return ways.flags[entries] & flag != 0

    access = np.select(
        [has(WayFlag.CLOSED), has(WayFlag.RESTRICTED)], ["closed", "restricted"], "open"
    )
    columns = {
        "network_id": [network_id] * len(entries),
        "entry": entries.tolist(),
        "way_id": ways.way_id[entries].tolist(),
        "name": [name and name.replace("\0", "") for name in ways.names(entries)],
        "road_class": np.take(ROAD_CLASSES, ways.road_class[entries]).tolist(),
        "access": access.tolist(),
        "geom": shapes.ewkb(lines(ways.nodes.take(entries))),
    }
    for flag in ("forward", "backward", "link", "roundabout", "tunnel", "bridge"):
        columns[flag] = has(WayFlag[flag.upper()]).tolist()
    for backward, direction in enumerate(("forward", "backward")):
        limit_mps, source = ways.limits.at(entries, backward)
        limit_kmh = [None if math.isnan(limit) else limit for limit in kmh(limit_mps).tolist()]
        columns[f"{direction}_limit_kmh"] = limit_kmh
        columns[f"{direction}_limit_source"] = np.take(LIMIT_SOURCES, source).tolist()
    copy(db, road_ways, fleet_id, columns)


def way_features(
    fleet_id: int,
    network_id: UUID,
    within: shapely.Geometry | None,
    way_id: int | None,
    after: Cursor,
    limit: int,
) -> list[Json]:
    """GeoJSON features, in order of `id`."""
    get(fleet_id, network_id)
    w = road_ways.c
    query = select(func.ST_AsGeoJSON(w.geom, 7), *(c for c in w if c.name != "geom"))
    query = query.where(w.fleet_id == fleet_id, w.network_id == network_id)
    if within is not None:
        query = query.where(w.geom.ST_Intersects(from_shape(within, srid=4326)))
    if way_id is not None:
        query = query.where(w.way_id == way_id)
    with transaction() as db:
        rows = db.execute(page(query, [w.entry], after, limit)).all()
    return [
        {"id": row.entry, "geometry": orjson.loads(row[0]), "properties": row._asdict()}
        for row in rows
    ]
