"""Notice that two vehicle ids have one track, as when two exports name a tracker differently."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from sqlalchemy import ColumnElement, Connection, func, select, text

from app.db.tables.trajectories import trajectories
from app.services.intake.results import SameVehicle
from app.services.trips.stored import load_trajectories
from odograph.geo import distances_m
from odograph.localtime import timestamps
from odograph.ragged import Ragged
from odograph.trajectories import Trajectories

MOST_TRIPS = 1000  # of an upload that are compared, spread over its vehicles and their days
SAME_M = 2.0  # exports round positions; two receivers in one cab are further apart
FEWEST_FIXES, LEAST_SHARE = 4, 0.9  # of the seconds at which both have a fix

_t = trajectories.c
_ENDS = ("vehicle_id", "start", "end", "start_lat", "start_lon", "end_lat", "end_lon")
# Either it starts with the same fix, or both its ends are near, as when one has no ignition.
_ALIKE = text("""
    SELECT p.number - 1, t.id, t.vehicle_id FROM unnest(
        CAST(:vehicle_id AS text[]), CAST(:start AS timestamptz[]), CAST(:end AS timestamptz[]),
        CAST(:start_lat AS float8[]), CAST(:start_lon AS float8[]),
        CAST(:end_lat AS float8[]), CAST(:end_lon AS float8[])
    ) WITH ORDINALITY AS p (vehicle_id, start, "end", lat, lon, end_lat, end_lon, number), LATERAL (
        SELECT id, vehicle_id FROM trajectories
        WHERE fleet_id = :fleet_id AND vehicle_id <> p.vehicle_id
          AND start BETWEEN p.start - interval '1 minute' AND p.start + interval '1 minute'
          AND (abs(start_lat - p.lat) + abs(start_lon - p.lon) < 2e-5
               OR abs(start_lat - p.lat) + abs(start_lon - p.lon) < 0.005
               AND abs(end_lat - p.end_lat) + abs(end_lon - p.end_lon) < 0.005
               AND abs(date_part('epoch', "end" - p."end")) < 600)
        ORDER BY abs(start_lat - p.lat) + abs(start_lon - p.lon), id LIMIT 2
    ) t ORDER BY p.number, t.id
""")

Pair = tuple[str, str]  # the vehicle that was stored, and the upload's


def of_stored(db: Connection, fleet_id: int, *chosen: ColumnElement[bool]) -> list[Pair]:
    """The other vehicles that drove these stored trips."""
    number = func.row_number().over(order_by=(_t.vehicle_id, _t.start))
    every = func.count().over() // MOST_TRIPS + 1
    query = select(_t.id, *(_t[name] for name in _ENDS), (number % every).label("rest"))
    own = query.where(_t.fleet_id == fleet_id, *chosen).subquery().c
    rows = db.execute(select(*own).where(own.rest == 0)).all()
    ends = {name: [getattr(row, name) for row in rows] for name in _ENDS}
    stored = partial(_fixes_of, db, fleet_id)
    return _twins(db, fleet_id, ends, lambda places: stored([rows[k].id for k in places]))


def of_trips(db: Connection, fleet_id: int, trips: Trajectories) -> list[Pair]:
    """The other vehicles that drove these trips, which need not be stored."""
    trips = trips.take(np.arange(0, len(trips), len(trips) // MOST_TRIPS + 1))
    ends = {"vehicle_id": trips.trips["vehicle_id"].tolist()}
    for end, at in (("start", trips.fixes.first), ("end", trips.fixes.last)):
        ends[end] = timestamps(at("time_s")).to_pydatetime().tolist()
        ends |= {f"{end}_{axis}": at(axis).tolist() for axis in ("lat", "lon")}
    return _twins(db, fleet_id, ends, lambda places: [trips.fixes.take([k]) for k in places])


def offers(pairs: Iterable[Pair]) -> list[SameVehicle]:
    """Each pair once."""
    distinct = {frozenset(pair): pair for pair in sorted(set(pairs), reverse=True)}
    return [
        SameVehicle(
            vehicle_id=kept,
            other_id=other,
            detail=f"'{other}' was in the same places at the same times as '{kept}'. If they are "
            "one vehicle, its driving counts twice until you merge them.",
        )
        for kept, other in sorted(distinct.values())
    ]


def _twins(
    db: Connection,
    fleet_id: int,
    ends: dict[str, list],
    own_fixes: Callable[[list[int]], list[Ragged | None]],
) -> list[Pair]:
    alike = db.execute(_ALIKE, ends | {"fleet_id": fleet_id}).all()
    ours = own_fixes([place for place, _, _ in alike])
    theirs = _fixes_of(db, fleet_id, [id for _, id, _ in alike])
    return [
        (name, ends["vehicle_id"][place])
        for (place, _, name), own, other in zip(alike, ours, theirs, strict=True)
        if own and other and _one_track(own, other)
    ]


def _fixes_of(db: Connection, fleet_id: int, ids: list[int]) -> list[Ragged | None]:
    """None for a trip that has been deleted meanwhile."""
    if not ids:
        return []
    found = load_trajectories(db, fleet_id, set(ids))
    place = {id: k for k, id in enumerate(found.trips["id"].tolist())}
    return [found.fixes.take([place[id]]) if id in place else None for id in ids]


def _one_track(a: Ragged, b: Ragged) -> bool:
    _, i, j = np.intersect1d(np.floor(a["time_s"]), np.floor(b["time_s"]), return_indices=True)
    same = distances_m(a["lat"][i], a["lon"][i], b["lat"][j], b["lon"][j]) < SAME_M
    return len(np.unique(a["lat"][i] + a["lon"][i])) >= FEWEST_FIXES and same.mean() >= LEAST_SHARE
