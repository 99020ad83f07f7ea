"""The stops between a vehicle's trips: keeping them in step with the trips, and listing them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sqlalchemy import Connection, func, literal, select, text, true

from app.db.bulk import copy
from app.db.queries import Cursor, dicts, page, seconds
from app.db.tables.base import Time
from app.db.tables.stops import vehicle_stops
from app.db.tables.uploads import vehicles
from app.services.frames import cells
from app.services.jobs import Json
from app.services.times import EARLIEST_START, EVER_S, WINDOWS, Window, bound, just_after, within
from app.services.trips.filters import Filter
from odograph.cutting.stops import stops_between
from odograph.units import DAY_S

_s = vehicle_stops.c
_ENDS = ["vehicle_id", "start", "start_lat", "start_lon", "end", "lat", "lon"]
_OF_VEHICLE = "fleet_id = :fleet_id AND vehicle_id = w.vehicle_id"

_NEIGHBOURS = text(f"""
    SELECT w.vehicle_id, coalesce((
        SELECT date_part('epoch', max(start)) FROM trajectories
        WHERE {_OF_VEHICLE} AND start < to_timestamp(w.start_s)
    ), {-EVER_S}), coalesce((
        SELECT date_part('epoch', min(start)) FROM trajectories
        WHERE {_OF_VEHICLE} AND start >= to_timestamp(w.end_s)
    ), {EVER_S}) FROM {WINDOWS}
""")
_TRIPS = text(f"""
    SELECT w.vehicle_id, date_part('epoch', start), start_lat, start_lon,
           date_part('epoch', "end"), end_lat, end_lon
    FROM {WINDOWS}, LATERAL (
        SELECT start, start_lat, start_lon, "end", end_lat, end_lon FROM trajectories
        WHERE {_OF_VEHICLE} AND start < to_timestamp(w.end_s) AND start >= {EARLIEST_START}
        OFFSET 0
    ) t
""")
_FIRST_AND_LAST_FIX = text(f"""
    SELECT w.vehicle_id, first.*, last.* FROM {WINDOWS}, LATERAL (
        SELECT start_s, lat, lon FROM fix_batches WHERE {_OF_VEHICLE} ORDER BY 1, 2, 3 LIMIT 1
    ) first, LATERAL (
        SELECT end_s, coalesce(end_lat, lat), coalesce(end_lon, lon) FROM fix_batches
        WHERE {_OF_VEHICLE}
          AND start_s >= (SELECT max(start_s) - {DAY_S} FROM fix_batches WHERE {_OF_VEHICLE})
        ORDER BY 1 DESC, 2, 3 LIMIT 1
    ) last
""")
_DROP = text(f"""
    DELETE FROM vehicle_stops s USING {WINDOWS}
    WHERE s.fleet_id = :fleet_id AND s.vehicle_id = w.vehicle_id
      AND s."end" >= to_timestamp(w.start_s) AND s."end" < to_timestamp(w.end_s)
""")


def refresh(db: Connection, fleet_id: int, changed: Sequence[Window]) -> None:
    """Redo the stops round one window of each of some vehicles, which the caller holds.

    Those are the stops that end after the trip before the window has begun, up to the next trip.
    """
    around = [Window.through(*row) for row in db.execute(_NEIGHBOURS, bound(fleet_id, changed))]
    ending = [window._replace(start_s=just_after(window.start_s)) for window in around]
    db.execute(_DROP, bound(fleet_id, ending))
    given = bound(fleet_id, around)
    trips, seen = (
        pd.DataFrame(map(tuple, db.execute(query, given)), columns=_ENDS).astype(
            dict.fromkeys(_ENDS[1:], np.float64)
        )
        for query in (_TRIPS, _FIRST_AND_LAST_FIX)
    )
    found = stops_between(trips, seen)
    end_s = found["end"].astype(np.int64).to_numpy() / 1e6
    found = found[within(ending, found["vehicle_id"].to_numpy(), end_s)]
    copy(db, vehicle_stops, fleet_id, {name: cells(found[name]) for name in found})


def listing(fleet_id: int, which: Filter, after: Cursor, limit: int) -> list[Json]:
    """By vehicle, then start. A vehicle's stops do not overlap, so they end in that order too."""
    v, next_ = vehicles.c, vehicle_stops.alias().c
    own = select(vehicle_stops, seconds(_s.end - _s.start).label("duration_s"))
    own = own.where(_s.fleet_id == fleet_id, _s.vehicle_id == v.vehicle_id)
    names = [v.fleet_id == fleet_id]
    if which.vehicle_id is not None:
        names.append(v.vehicle_id == which.vehicle_id)
    if which.since:
        own = own.where(_s.end >= which.since)
    if which.until:  # the search ends with the first stop that lasts until then
        last = select(func.min(next_.end)).filter_by(fleet_id=fleet_id, vehicle_id=v.vehicle_id)
        last = last.where(next_.end >= which.until).correlate(vehicles)
        ends_by = func.coalesce(last.scalar_subquery(), literal(which.until, Time))
        own = own.where(_s.start < which.until, _s.end <= ends_by)
    if after:
        names.append(v.vehicle_id >= after[0])
    found = page(own, (_s.vehicle_id, _s.end), after, limit).lateral()
    query = select(found).select_from(vehicles.join(found, true())).where(*names)
    return dicts(query.order_by(v.vehicle_id, found.c.end).limit(limit))
