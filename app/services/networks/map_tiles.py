"""The backdrop of the pages' maps: a fleet's roads, and its own tracks where it has none."""

from typing import Any

from sqlalchemy import Connection, Select, case, func, literal, select

from app.db.engine import transaction
from app.db.queries import among
from app.db.tables.networks import road_ways
from app.db.tables.trajectories import analyses, trajectories
from app.services.jobs import Json
from app.services.teams import Drivers
from odograph.errors import InputError
from odograph.roads.ways import ROAD_CLASSES

EXTENT = 2048
MARGIN = 32
MOST_WAYS = 30_000
MOST_TRACKS = 300
MOST_NAMES = 40
NAMES_FROM_ZOOM = 13
NAME_ROOM = 160  # the least length of road that a name is written along
FROM_ZOOM = dict(zip(ROAD_CLASSES, (5, 6, 8, 9, 10, 10, 11, 12, 13, 13, 9), strict=True))
TRACKS = "driven"

_w, _t, _a = road_ways.c, trajectories.c, analyses.c


def tile(fleet_id: int, zoom: int, x: int, y: int, drivers: Drivers) -> Json:
    if max(x, y) >= 2**zoom:
        raise InputError("invalid_request", f"At zoom {zoom}, x and y must be below {2**zoom}.")
    envelope = func.ST_TileEnvelope(zoom, x, y)
    box = func.ST_Transform(envelope, 4326)

    def drawn(geometry: Any) -> Any:
        # Cut first, since the projection has no place for the poles.
        near = func.ST_ClipByBox2D(geometry, func.ST_Expand(box, 360 / 2**zoom * MARGIN / EXTENT))
        cut = func.ST_AsMVTGeom(func.ST_Transform(near, 3857), envelope, EXTENT, MARGIN)
        return func.ST_Simplify(cut, 1.0, True).label("line")

    shown = [name for name, least in FROM_ZOOM.items() if zoom >= least]
    ways = (
        select(_w.road_class.label("kind"), _w.name, drawn(_w.geom))
        .where(_w.fleet_id == fleet_id, _w.geom.intersects(box), _w.road_class.in_(shown))
        .order_by(case(FROM_ZOOM, value=_w.road_class))
        .limit(MOST_WAYS)
    )
    tracks = (
        select(literal(TRACKS).label("kind"), drawn(func.route_lines(_a.route)))
        .select_from(trajectories.join(analyses))
        .where(_t.fleet_id == fleet_id, _t.extent.intersects(box), _a.matched_share == 0)
        .order_by(_t.start.desc())
        .limit(MOST_TRACKS)
    )
    if drivers is not None:
        tracks = tracks.where(among(_t.driver_id, drivers))
    with transaction() as db:
        names = _names(db, ways) if zoom >= NAMES_FROM_ZOOM else []
        return {"extent": EXTENT, "paths": _paths(db, tracks) | _paths(db, ways), "names": names}


def _paths(db: Connection, query: Select[Any]) -> dict[str, str]:
    lines = query.subquery().c
    upright = func.ST_Scale(lines.line, 1, -1)  # ST_AsSVG turns it over again
    joined = select(lines.kind, func.string_agg(func.ST_AsSVG(upright, 1, 0), " "))
    return {kind: path for kind, path in db.execute(joined.group_by(lines.kind)) if path}


def _names(db: Connection, query: Select[Any]) -> list[Json]:
    """Each road's name, along the middle of one piece of it."""
    ways = query.subquery().c
    merged = func.ST_LineMerge(func.ST_Union(ways.line))
    pieces = select(ways.name, func.ST_GeometryN(merged, 1).label("line")).group_by(ways.name)
    piece = pieces.where(ways.name.is_not(None)).subquery().c
    length = func.ST_Length(piece.line)
    ends = [func.ST_LineInterpolatePoint(piece.line, share) for share in (0.35, 0.65)]
    rows = db.execute(
        select(piece.name, length, *(axis(end) for end in ends for axis in (func.ST_X, func.ST_Y)))
        .where(length >= NAME_ROOM)
        .order_by(length.desc())
        .limit(MOST_NAMES)
    )
    return [
        {"name": name, "length": round(room), "along": [round(value) for value in along]}
        for name, room, *along in rows
    ]
