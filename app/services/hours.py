"""Hours, worked out when they are asked for from the trips' times and the spells of idling."""

import numpy as np
import pandas as pd
from sqlalchemy import Connection, select

from app.db.bulk import fetch
from app.db.engine import snapshot
from app.db.queries import among, seconds
from app.db.tables.idling import idle_pieces
from app.db.tables.trajectories import trajectories
from app.services.fleet_settings import settings_of
from app.services.frames import records
from app.services.jobs import Json
from app.services.scoring.periods import Period
from app.services.teams import Drivers
from app.services.times import datetimes
from app.services.trips.filters import Filter
from odograph.hours import KINDS, REACH_S, find_episodes, totals
from odograph.hours.idling import COLUMNS
from odograph.localtime import timestamps
from odograph.units import HOUR_S

NO_IGNITION = "Their trackers do not report the ignition."
_t, _i = trajectories.c, idle_pieces.c


def summary(fleet_id: int, period: Period, drivers: Drivers, order: str | None = None) -> Json:
    """The `items` by driver, by name or with the most of one kind first, and their `total`."""
    found, trips = _measured(fleet_id, period, drivers)
    table = totals(found, trips)
    if order:
        table = table.sort_values(f"{order}_s", ascending=False, kind="stable")
    whole = totals(found.assign(driver_id=""), trips.assign(driver_id=""))
    whole = whole.reindex([""], fill_value=0)
    return {"items": _described(table), "total": _described(whole)[0]}


def episodes(
    fleet_id: int, period: Period, drivers: Drivers, kind: str | None, order: str, rows: slice
) -> list[Json]:
    found, _ = _measured(fleet_id, period, drivers)
    found = found[found["kind"] == kind] if kind else found
    if order == "duration":
        found = found.sort_values("duration_s", ascending=False, kind="stable")
    found, idle = found[rows], (found["kind"] == "idling")[rows]
    times = {name: timestamps(found[f"{name}_s"]) for name in ("start", "end")}
    places = {name: found[name].where(idle).round(6) for name in ("lat", "lon")}
    return records(found.assign(**times, **places, duration_s=found["duration_s"].round(1)))


def _described(table: pd.DataFrame) -> list[Json]:
    return [
        {"driver_id": name, "driving_h": round(row["driving_s"] / HOUR_S, 3)}
        | {kind: _amount(row[f"{kind}_s"], row[f"{kind}_episodes"]) for kind in KINDS}
        | {"no_idling_reason": NO_IGNITION if np.isnan(row["idling_s"]) else None}
        for name, row in table.to_dict("index").items()
    ]


def _amount(duration_s: float, count: float) -> Json | None:
    return (
        None
        if np.isnan(count)
        else {"hours": round(duration_s / HOUR_S, 3), "episodes": int(count)}
    )


def _measured(fleet_id: int, period: Period, drivers: Drivers) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The episodes and the trips that start in the period."""
    since_s, until_s = (at.timestamp() for at in period.bounds)

    def chosen(table: pd.DataFrame) -> pd.DataFrame:
        table = table[(table["start_s"] >= since_s) & (table["start_s"] < until_s)]
        return table if drivers is None else table[table["driver_id"].isin(drivers)]

    with snapshot() as db:
        settings, ahead_s = settings_of(db, fleet_id), 2 * REACH_S
        while True:
            trips, spells = _load(db, fleet_id, since_s - 2 * REACH_S, until_s + ahead_s, drivers)
            found = chosen(find_episodes(trips, spells, settings.hours, settings.timezone))
            if not (found["end_s"] > until_s + ahead_s - REACH_S).any():  # or a stint may go on
                return found, chosen(trips)
            ahead_s *= 4


def _load(
    db: Connection, fleet_id: int, since_s: float, until_s: float, drivers: Drivers
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Of the vehicles that these drivers drove. Others' trips in them bear on whose idling is."""
    since, until = datetimes([since_s, until_s])
    during = Filter(since=since, until=until).conditions(db, fleet_id)
    trips = select(_t.vehicle_id, seconds(_t.start), seconds(_t.end), _t.start_lat, _t.start_lon)
    trips = trips.add_columns(_t.driver_id, _t.has_ignition).where(*during)
    spells = select(*(_i[name] for name in COLUMNS)).filter_by(fleet_id=fleet_id)
    spells = spells.where(_i.start_s.between(since_s, until_s))
    if drivers is not None:
        driven = select(_t.vehicle_id).where(*during, among(_t.driver_id, drivers)).distinct()
        names = db.scalars(driven).all()
        trips = trips.where(among(_t.vehicle_id, names))
        spells = spells.where(among(_i.vehicle_id, names))
    numbers = dict.fromkeys(COLUMNS[1:], np.float64)
    named = [*COLUMNS, "driver_id", "has_ignition"]
    return (
        pd.DataFrame(fetch(db, trips), columns=named).astype(numbers | {"has_ignition": bool}),
        pd.DataFrame(fetch(db, spells), columns=COLUMNS).astype(numbers),
    )
