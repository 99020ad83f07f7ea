"""The ways that a corrected limit covers: one, or its street's connected run at the same limit."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np
import shapely
from sqlalchemy import ColumnElement, Connection, func, select

from app.db.queries import among
from app.db.tables.networks import networks, road_ways
from app.services.errors import not_found
from odograph.geo import bearing_deg, offset_m, wrap_deg

Direction = Literal["forward", "backward", "both"]
Extent = Literal["way", "street"]
Point = tuple[float, float]  # lon, lat

_w = road_ways.c
_WIDEST_MEDIAN_M = 50.0  # between two carriageways of one street
_SHARPEST_BEND_DEG = 120  # a sharper one turns back along the other carriageway


class Side(NamedTuple):
    """One direction of a way, or of one piece of it where an extract clips it."""

    way_id: int
    direction: str
    name: str | None
    is_open: bool
    is_one_way: bool
    limit_kmh: float | None
    limit_source: str
    line: tuple[Point, ...]  # in this direction

    @property
    def known_kmh(self) -> float | None:
        """An inferred limit differs from way to way, and that makes no other street."""
        return None if self.limit_source == "inferred" else self.limit_kmh


def resolve(
    db: Connection, fleet_id: int, way_id: int, direction: Direction, extent: Extent
) -> list[Side]:
    """The asked way comes first. One that has no name is a street by itself."""
    own = _sides(db, fleet_id, _w.way_id == way_id)
    if not own:
        raise not_found("way", way_id)
    asked = [side for side in own if direction in (side.direction, "both")]
    asked.sort(key=lambda side: not side.is_open)
    if extent == "way" or not asked[0].name:
        return asked
    limits = {side.known_kmh for side in asked if side.is_open or side is asked[0]}
    street = _sides(db, fleet_id, _w.name == asked[0].name)
    alike = [side for side in street if side.known_kmh in limits]
    if direction != "both":
        return _connected(asked, alike, one_way=True)
    run = _connected(asked, alike, one_way=False)
    return _connected(run + _alongside(run, alike), alike, one_way=False)


def lines(db: Connection, fleet_id: int, way_ids: Iterable[int]) -> list[tuple[Point, ...]]:
    sides = _sides(db, fleet_id, among(_w.way_id, way_ids))
    return [side.line for side in sides if side.direction == "forward"]


def _sides(db: Connection, fleet_id: int, which: ColumnElement[bool]) -> list[Side]:
    """Each way is taken from the newest network that has it."""
    query = select(road_ways, func.ST_AsBinary(_w.geom).label("wkb")).join(networks)
    query = query.where(networks.c.fleet_id == fleet_id, which)
    rows = db.execute(query.order_by(networks.c.serial, _w.entry)).mappings().all()
    newest = {row["way_id"]: row["network_id"] for row in rows}
    found = []
    for row in rows:
        if row["network_id"] == newest[row["way_id"]]:
            line = tuple(map(tuple, shapely.get_coordinates(shapely.from_wkb(row["wkb"])).tolist()))
            for way, step in (("forward", 1), ("backward", -1)):
                limit = row[f"{way}_limit_kmh"], row[f"{way}_limit_source"]
                use = row[way], row["forward"] != row["backward"]
                found.append(Side(row["way_id"], way, row["name"], *use, *limit, line[::step]))
    return found


def _connected(first: list[Side], others: list[Side], *, one_way: bool) -> list[Side]:
    """`first`, and the others that they lead to or from."""
    passing = defaultdict(list)
    for side in others:
        for point in side.line:
            passing[point].append(side)
    found, seen = list(first), set(first)
    for side in found:
        for other in (other for point in side.line for other in passing[point]):
            in_line = other.is_open and (_leads_on(side, other) or _leads_on(other, side))
            if other not in seen and (in_line or not one_way):
                seen.add(other)
                found.append(other)
    return found


def _alongside(run: list[Side], others: list[Side]) -> list[Side]:
    """The other carriageway, which need not touch the run anywhere."""
    lon, lat = run[0].line[0]

    def in_metres(side: Side) -> shapely.LineString:
        return shapely.LineString([offset_m(lat, lon, *point[::-1]) for point in side.line])

    own = shapely.STRtree([in_metres(side) for side in run if side.is_one_way])
    rest = list({side for side in others if side.is_one_way} - set(run))
    middles = [in_metres(side).interpolate(0.5, normalized=True) for side in rest]
    near = own.query(np.array(middles, object), "dwithin", _WIDEST_MEDIAN_M)[0]
    return [rest[k] for k in np.unique(near)]


def _leads_on(before: Side, after: Side) -> bool:
    if before.line[-1] != after.line[0]:
        return False
    arriving, leaving = (
        bearing_deg(start[1], start[0], end[1], end[0])
        for start, end in (before.line[-2:], after.line[:2])
    )
    return abs(wrap_deg(leaving - arriving)) < _SHARPEST_BEND_DEG
