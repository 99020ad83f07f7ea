"""Where a fleet drives without roads."""

from collections.abc import Iterator

import numpy as np
import shapely
from scipy.sparse import coo_array, csgraph
from sqlalchemy import Connection, func, select

from app.db.tables.trajectories import analyses, trajectories
from app.services.jobs import batched
from app.services.networks import areas
from app.services.networks.matching import covered
from app.services.networks.settings import RoadSettings
from app.services.trips.stored import load_trajectories
from odograph.arrays import Array
from odograph.geometry import lines

_ENOUGH = 0.95  # of a trip on or near roads
_MOST_TOWNS = 12


def wanted_areas(
    db: Connection, fleet_id: int
) -> tuple[list[shapely.Geometry], list[shapely.Geometry]]:
    """Boxes round towns, and at most one larger area, that hold the trips which lack roads.

    Each holds its trips whole, since a trip is matched on one network.
    """
    patches = np.array(list(_patches(db, fleet_id)), object)
    if not len(patches):
        return [], []
    boxes = shapely.envelope(patches)
    pairs = shapely.STRtree(boxes).query(boxes, "intersects")
    touching = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(len(boxes),) * 2)
    count, cluster = csgraph.connected_components(touching, directed=False)
    towns: list[shapely.Geometry] = []
    larger, city_km2 = [], RoadSettings().city_km2
    for number in range(count):
        visited = shapely.union_all(patches[cluster == number])
        if areas.square_km(visited.envelope) <= city_km2 and len(towns) < _MOST_TOWNS:
            towns.append(visited.envelope)
        else:
            larger.append(visited)
    return towns, [shapely.union_all(larger)] if larger else []


def _patches(db: Connection, fleet_id: int) -> Iterator[Array]:
    t = trajectories.c
    query = select(t.id, t.fix_count).select_from(trajectories.outerjoin(analyses))
    query = query.where(
        t.fleet_id == fleet_id, func.coalesce(analyses.c.matched_share, 0) < _ENOUGH
    )
    for ids in batched(db.execute(query.order_by(t.id)).all(), most=1_000_000):
        fixes = load_trajectories(db, fleet_id, ids).fixes
        lacking = fixes.take(covered(db, fleet_id, fixes) < _ENOUGH)
        if len(lacking):
            # Points are added between sparse fixes, so that a trip makes one patch.
            lon, lat = shapely.get_coordinates(shapely.segmentize(lines(lacking), 0.005)).T
            yield from areas.around(lat, lon)
