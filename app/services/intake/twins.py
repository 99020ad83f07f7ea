"""Notice that two vehicle ids have one track, as when two exports name a tracker differently."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from sqlalchemy import ARRAY, ColumnElement, Connection, Double, func, literal, select, true

from app.db.bulk import fetch
from app.db.queries import Query, among, seconds
from app.db.tables.trajectories import trajectories
from app.services.intake.results import SameVehicle
from app.services.trips.stored import load_trajectories
from odograph.arrays import Floats, Ints, ranges
from odograph.geo import distances_m
from odograph.ragged import Ragged
from odograph.trajectories import Trajectories

MOST_TRIPS = 1000  # of an upload that are compared, spread over its vehicles and their days
SAME_M = 2.0  # exports round positions; two receivers in one cab are further apart
FEWEST_FIXES, LEAST_SHARE = 4, 0.9  # of the seconds at which both have a fix

_t = trajectories.c
_POINTS = ("start_lat", "start_lon", "end_lat", "end_lon")
_ENDS = _t.id, _t.vehicle_id, seconds(_t.start), seconds(_t.end), *(_t[name] for name in _POINTS)
_NAMES = ["id", "vehicle_id", "start_s", "end_s", *_POINTS]
_START_S, _END_S = 60, 600  # by which the times of two such trips may differ
_SAME_DEG, _NEAR_DEG = 2e-5, 0.005

Pair = tuple[str, str]  # the vehicle that was stored, and the upload's


def of_stored(db: Connection, fleet_id: int, chosen: ColumnElement[bool]) -> list[Pair]:
    """The other vehicles that drove these stored trips."""
    number = func.row_number().over(order_by=(_t.vehicle_id, _t.start))
    every = func.count().over() // MOST_TRIPS + 1
    query = select(_t.id, (number % every).label("rest"))
    own = query.where(_t.fleet_id == fleet_id, chosen).subquery().c
    picked = among(_t.id, db.scalars(select(own.id).where(own.rest == 0)))
    ends = _ends(db, select(*_ENDS).where(picked))
    ids = ends["id"].to_numpy()
    return _twins(db, fleet_id, ends, lambda places: _fixes_of(db, fleet_id, ids[places].tolist()))


def of_trips(db: Connection, fleet_id: int, trips: Trajectories) -> list[Pair]:
    """The other vehicles that drove these trips, which need not be stored."""
    trips = trips.take(np.arange(0, len(trips), len(trips) // MOST_TRIPS + 1))
    ends = {"vehicle_id": trips.trips["vehicle_id"].to_numpy()}
    for end, at in (("start", trips.fixes.first), ("end", trips.fixes.last)):
        ends |= {f"{end}_s": at("time_s"), f"{end}_lat": at("lat"), f"{end}_lon": at("lon")}
    own = pd.DataFrame(ends)
    return _twins(db, fleet_id, own, lambda places: [trips.fixes.take([k]) for k in places])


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
    own: pd.DataFrame,
    own_fixes: Callable[[Ints], list[Ragged | None]],
) -> list[Pair]:
    if own.empty:
        return []
    stored = _starting_near(db, fleet_id, own["start_s"].to_numpy())
    places, rows = _alike(own, stored)
    pairs = zip(stored["vehicle_id"].iloc[rows], own["vehicle_id"].iloc[places], strict=True)
    theirs = _fixes_of(db, fleet_id, stored["id"].iloc[rows].tolist())
    return [
        pair
        for pair, one, other in zip(pairs, own_fixes(places), theirs, strict=True)
        if one and other and _one_track(one, other)
    ]


def _starting_near(db: Connection, fleet_id: int, start_s: Floats) -> pd.DataFrame:
    """The fleet's trips that start about then, and some more."""
    minutes = np.unique(start_s // _START_S + np.c_[[-1, 0, 1]]) * _START_S
    each = func.unnest(literal(minutes.tolist(), ARRAY(Double))).table_valued("s").render_derived()
    since_s = each.c.s
    starts = (
        _t.start >= func.to_timestamp(since_s),
        _t.start < func.to_timestamp(since_s + _START_S),
    )
    found = select(*_ENDS).where(_t.fleet_id == fleet_id, *starts).offset(0).lateral()
    return _ends(db, select(found).select_from(each.join(found, true())))


def _ends(db: Connection, query: Query) -> pd.DataFrame:
    found = pd.DataFrame(fetch(db, query), columns=_NAMES)
    found = found.astype(dict.fromkeys(_NAMES[2:], float))
    return found.sort_values(["start_s", "id"], ignore_index=True)


def _alike(own: pd.DataFrame, stored: pd.DataFrame) -> tuple[Ints, Ints]:
    """Rows of each, with up to two of other vehicles' trips for each of our own.

    Either they start with the same fix, or both ends are near, as when one has no ignition.
    """
    first = stored["start_s"].searchsorted(own["start_s"] - _START_S)
    counts = stored["start_s"].searchsorted(own["start_s"] + _START_S, "right") - first
    place, row = np.repeat(np.arange(len(own)), counts), ranges(first, counts)

    def apart(*names: str) -> Floats:
        gaps = (own[name].to_numpy()[place] - stored[name].to_numpy()[row] for name in names)
        return sum(map(np.abs, gaps), np.zeros(len(row)))

    start_deg = apart("start_lat", "start_lon")
    near = (np.maximum(start_deg, apart("end_lat", "end_lon")) < _NEAR_DEG) & (
        apart("end_s") < _END_S
    )
    found = pd.DataFrame({"place": place, "deg": start_deg, "row": row})[
        near | (start_deg < _SAME_DEG)
    ]
    ours, theirs = (
        t["vehicle_id"].iloc[found[n]].to_numpy() for t, n in ((own, "place"), (stored, "row"))
    )
    found = found[ours != theirs].sort_values(["place", "deg", "row"]).groupby("place").head(2)
    return found["place"].to_numpy(), found["row"].to_numpy()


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
