"""Where events gather."""

from dataclasses import replace
from functools import partial

import pandas as pd
from sqlalchemy import ARRAY, BigInteger, ColumnElement, Connection, func, literal, select

from app.db.bulk import fetch
from app.db.engine import transaction
from app.db.tables.scoring import trip_events
from app.services import caches
from app.services.intake import uploads
from app.services.jobs import Json
from app.services.scoring import periods
from app.services.scoring.events import WITH_TRIPS, Choice, road_name
from app.services.scoring.periods import Period
from odograph.events import KINDS
from odograph.geo import METRES_PER_DEGREE

_e = trip_events.c
_NO_WAY = -1
_SUMS = dict.fromkeys(("events", "severity", "lat", "lon", *KINDS), "sum")
_BOX = {"west": "min", "south": "min", "east": "max", "north": "max"}
_older: caches.Recent[pd.DataFrame] = caches.Recent(4)
_pages: caches.Recent[list[Json]] = caches.Recent(16)


def listing(fleet_id: int, choice: Choice, size_m: float, rows: slice) -> list[Json]:
    """Squares of the map, by the summed severity of the events in them that stand."""
    with transaction() as db:
        # Events change only with their trips' scores. The trips of an upload change with its job.
        steady = not choice.trips.upload_id or uploads.is_done(db, choice.trips.upload_id)
        key, tally = (fleet_id, choice, size_m), partial(_tally, db, fleet_id, choice, size_m)

        def stamp(period: Period) -> int | None:
            return periods.stamp(db, fleet_id, period) if steady else None

        def work_out() -> list[Json]:
            if choice.trips.since or not (split := periods.settled_until(db, fleet_id)):
                return _spots(db, tally(), rows)
            before = stamp(Period(None, split))
            older = _older.get((*key, split), before, partial(tally, _e.start < split))
            return _spots(db, pd.concat([older, tally(_e.start >= split)]), rows)

        return _pages.get((*key, rows.start, rows.stop), stamp(Period()), work_out)


def _tally(
    db: Connection, fleet_id: int, choice: Choice, size_m: float, *during: ColumnElement[bool]
) -> pd.DataFrame:
    """The events' `_SUMS` and `_BOX`, and their latest trip, by `square`, driver and way."""
    step_deg = size_m / METRES_PER_DEGREE
    row = func.floor(_e.lat / step_deg)
    column = func.floor(_e.lon * func.cosd((row + 0.5) * step_deg) / step_deg)
    square = (row.cast(BigInteger) * 2**32 + column.cast(BigInteger)).label("square")
    placed = select(trip_events, square).select_from(WITH_TRIPS).where(*during)
    e = placed.where(*replace(choice, dismissed=False).conditions(db, fleet_id)).subquery().c
    query = select(
        e.square,
        e.driver_id,
        func.coalesce(e.way_id, _NO_WAY).label("way_id"),
        func.max(e.trajectory_id).label("trajectory_id"),
        func.count().label("events"),
        *(func.sum(e[name]).label(name) for name in ("severity", "lat", "lon")),
        *(func.count().filter(e.kind == kind).label(kind) for kind in KINDS),
        *(func.min(e[name]).label(side) for name, side in (("lon", "west"), ("lat", "south"))),
        *(func.max(e[name]).label(side) for name, side in (("lon", "east"), ("lat", "north"))),
    )
    found = fetch(db, query.group_by(e.square, e.driver_id, e.way_id))
    types = {column.name: column.type.python_type for column in query.selected_columns}
    return pd.DataFrame(found, columns=list(types)).astype(types)


def _spots(db: Connection, tally: pd.DataFrame, rows: slice) -> list[Json]:
    severity = tally.groupby("square")["severity"].sum().round(6)
    shown = severity.sort_values(ascending=False, kind="stable").index[rows]
    tally = tally[tally["square"].isin(shown)]
    squares = tally.groupby("square")
    spots = squares.agg(_SUMS | _BOX).assign(drivers=squares["driver_id"].nunique()).loc[shown]
    roads = _commonest_roads(db, tally)
    return [
        {name: spot[name] for name in ("events", "drivers")}
        | {name: round(spot[name] / spot["events"], 6) for name in ("lat", "lon")}
        | {"severity": round(spot["severity"], 6), "bbox": [spot[side] for side in _BOX]}
        | {"kinds": {kind: spot[kind] for kind in KINDS if spot[kind]}}
        | dict(zip(("way_id", "road_name"), roads.get(square, (None, None)), strict=True))
        for square, spot in spots.to_dict("index").items()
    ]


def _commonest_roads(db: Connection, tally: pd.DataFrame) -> dict[int, tuple[int, str | None]]:
    """By square, the id and the name of the way with the most events."""
    ways = tally[tally["way_id"] != _NO_WAY].groupby(["square", "way_id"], as_index=False)
    found = ways.agg({"events": "sum", "trajectory_id": "max"})
    found = found.sort_values("events", ascending=False, kind="stable").drop_duplicates("square")
    names = "square", "way_id", "trajectory_id"
    arrays = (literal(found[name].tolist(), ARRAY(BigInteger)) for name in names)
    c = func.unnest(*arrays).table_valued(*names).render_derived().c
    rows = db.execute(select(c.square, c.way_id, road_name(c)))
    return {square: (way_id, name) for square, way_id, name in rows}
