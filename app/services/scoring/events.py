"""Reading events: as a list and as a file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, Literal

import pyarrow as pa
from sqlalchemy import ColumnElement, Connection, Select, literal, select

from app.db.engine import transaction
from app.db.queries import Cursor, among, page, with_ids
from app.db.tables.base import Time
from app.db.tables.networks import road_ways
from app.db.tables.scoring import trip_events
from app.db.tables.trajectories import analyses, trajectories
from app.services.errors import not_found
from app.services.jobs import Json
from app.services.scoring.costs import Costs
from app.services.scoring.periods import Period
from app.services.trips.filters import Filter, during_upload, longest_trip

Order = Literal["start", "severity", "points"]
_e, _t = trip_events.c, trajectories.c
# PostgreSQL skips an outer join that nothing uses.
WITH_TRIPS = trip_events.outerjoin(trajectories, _t.id == _e.trajectory_id)
_EXPORT_ROWS = 10_000

_TIME = pa.timestamp("ms", "UTC")
SCHEMA = pa.schema(
    {
        **dict.fromkeys(("id", "trajectory_id"), pa.int64()),
        **dict.fromkeys(("driver_id", "vehicle_id", "trip_id", "kind"), pa.string()),
        **dict.fromkeys(("start", "end"), _TIME),
        **dict.fromkeys(("duration_s", "lat", "lon", "distance_m", "speed_kmh"), pa.float64()),
        **dict.fromkeys(("speed_limit_kmh", "excess_kmh", "acceleration_mps2"), pa.float64()),
        **dict.fromkeys(("speed_limit_source", "road_name", "direction"), pa.string()),
        "way_id": pa.int64(),
        "severity": pa.float64(),
        "dismissed": pa.bool_(),
        "peak": _TIME,
        "points_lost": pa.float64(),
    }
)


@dataclass(frozen=True)
class Choice:
    """Which events. The period and the box apply to the event, not to its whole trip.

    With `trips.counted`, the period applies to the trip's start, and dismissed events are left out
    unless they are asked for.
    """

    trips: Filter
    kind: str | None = None
    trajectory_id: int | None = None
    dismissed: bool | None = None
    also: ColumnElement[bool] | None = None  # any further condition

    def conditions(self, db: Connection, fleet_id: int) -> list[ColumnElement[bool]]:
        which = self.trips
        of_trip = Filter(None, which.vehicle_id, which.trip_id, which.upload_id)
        if which.counted:
            of_trip = replace(of_trip, since=which.since, until=which.until, counted=True)
        found = of_trip.conditions(db, fleet_id) if of_trip != Filter() else []
        wanted = {"driver_id": which.driver_id, "kind": self.kind, "fleet_id": fleet_id}
        wanted["trajectory_id"] = self.trajectory_id
        found += [_e[name] == value for name, value in wanted.items() if value is not None]
        if self.dismissed is not None or which.counted:
            found.append(
                _e.dismissal_id.is_not(None) if self.dismissed else _e.dismissal_id.is_(None)
            )
        if self.also is not None:
            found.append(self.also)
        if which.drivers is not None:
            found.append(among(_e.driver_id, which.drivers))
        if which.upload_id:
            found.append(during_upload(db, fleet_id, which.upload_id, _e.start))
        if which.since:
            found.append(_e.start >= which.since)
        if which.until:
            longest = db.scalar(select(longest_trip(fleet_id))) if which.counted else None
            found.append(_e.start < literal(which.until, Time) + (longest or timedelta()))
        if which.bbox:
            west, south, east, north = which.bbox
            sides = _e.lon >= west, _e.lon <= east
            found.append(sides[0] & sides[1] if west <= east else sides[0] | sides[1])
            found.append(_e.lat.between(south, north))
        return found


def listing(fleet_id: int, choice: Choice, order: Order, after: Cursor, limit: int) -> list[Json]:
    """The earliest first, or the most severe, or the costliest in the period."""
    with transaction() as db:
        query = _rows().where(*choice.conditions(db, fleet_id))
        costs = Costs.of(db, fleet_id, Period(choice.trips.since, choice.trips.until))
        if order == "points":
            key = costs.in_sql(choice.trips.driver_id)
            query = query.add_columns(key.label("points"))
            if replace(choice.trips, counted=False, bbox=None, drivers=None) == Filter():
                query = query.where(costs.may_be_on_page(db, query, key, after, limit))
        else:
            key = _e[order]
        query = page(query, (key, _e.id), after, limit, descending=order != "start")
        return [_described(row._asdict(), costs) for row in db.execute(query)]


def find(db: Connection, fleet_id: int, event_id: int) -> Json:
    row = db.execute(_rows().where(_e.fleet_id == fleet_id, _e.id == event_id)).first()
    if row is None:
        raise not_found("event", event_id)
    return row._asdict()


def get(fleet_id: int, event_id: int, period: Period) -> Json:
    with transaction() as db:
        return _described(find(db, fleet_id, event_id), Costs.of(db, fleet_id, period))


def by_id(db: Connection, fleet_id: int, ids: Iterable[int]) -> dict[int, Json]:
    """Those that exist, each with what it cost over all time."""
    if not (rows := db.execute(_rows().where(with_ids(trip_events, fleet_id, ids))).all()):
        return {}
    costs = Costs.of(db, fleet_id, Period())
    return {row.id: _described(row._asdict(), costs) for row in rows}


def tables(fleet_id: int, choice: Choice) -> Iterator[pa.Table]:
    after = None
    while rows := listing(fleet_id, choice, "start", after, _EXPORT_ROWS):
        yield pa.Table.from_pylist(rows, SCHEMA)
        after = rows[-1]["start"], rows[-1]["id"]


def road_name(c: Any) -> Any:
    """Of `way_id`, in the network that `trajectory_id` was matched to."""
    name = select(road_ways.c.name).join(analyses, analyses.c.network_id == road_ways.c.network_id)
    name = name.where(analyses.c.trajectory_id == c.trajectory_id, road_ways.c.way_id == c.way_id)
    return name.limit(1).scalar_subquery().label("road_name")


def _rows() -> Select[Any]:
    of_trip = _t.vehicle_id, _t.trip_id, _t.start.label("trip_start")
    return select(trip_events, *of_trip, road_name(_e)).select_from(WITH_TRIPS)


def _described(row: Json, costs: Costs) -> Json:
    limit_kmh, direction = row["limit_kmh"], "backward" if row["backward"] else "forward"
    return row | {
        "duration_s": (row["end"] - row["start"]).total_seconds(),
        "speed_limit_kmh": limit_kmh,
        "speed_limit_source": row["limit_source"],
        "excess_kmh": None if limit_kmh is None else round(row["speed_kmh"] - limit_kmh, 1),
        "direction": None if row["way_id"] is None else direction,
        "dismissed": row["dismissal_id"] is not None,
        "points_lost": costs.points(row),
        "trajectory_url": f"/v1/trajectories/{row['trajectory_id']}",
    }
