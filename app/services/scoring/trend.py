"""The fleet's driving, day by day, week by week or month by month."""

from collections.abc import Collection
from datetime import datetime, time
from functools import partial
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from sqlalchemy import ARRAY, Connection, func, literal, select

from app.db.bulk import fetch
from app.db.engine import transaction
from app.db.tables.base import Time
from app.db.tables.scoring import SUMMED, trip_scores
from app.services import caches
from app.services.fleet_settings import FleetSettings, settings_of
from app.services.frames import records
from app.services.jobs import Json
from app.services.scoring import periods
from app.services.scoring.periods import Period
from app.services.scoring.scorecards import Step
from app.services.teams import Drivers
from odograph.events import KINDS
from odograph.scoring import ScoreParams
from odograph.scoring.cards import cards

_s = trip_scores.c
_KEYS = ["period", "driver_id"]
# By month, so that a new trip has only its own month summed again.
_months: caches.Recent[pd.DataFrame] = caches.Recent(48)
_trends: caches.Recent[list[Json]] = caches.Recent(16)  # for their later pages


def steps(
    fleet_id: int, period: Period, step: Step, drivers: Collection[str] | None = None
) -> list[Json]:
    """Each step in which a trip starts, in order: of these drivers, or else of all.

    The median score is always the whole fleet's.
    """
    with transaction() as db:
        settings, stamp = settings_of(db, fleet_id), periods.stamp(db, fleet_id, period)
    names = None if drivers is None else frozenset(drivers)
    key = fleet_id, period, step, names, settings.zone, settings.scoring
    return _trends.get(key, stamp, partial(_steps, fleet_id, period, step, names, settings))


def _steps(
    fleet_id: int, period: Period, step: Step, drivers: Drivers, settings: FleetSettings
) -> list[Json]:
    with transaction() as db:
        months = [
            _months.get(
                (fleet_id, month, step, settings.zone),
                stamp,
                partial(_sums, db, fleet_id, month, step, settings.zone),
            )
            for month, stamp in periods.months(db, fleet_id, period)
        ]
    if not months:
        return []
    sums = pd.concat(months).groupby(_KEYS).sum()
    medians = _median_scores(sums, settings.scoring)
    if drivers is not None:
        sums = sums[sums.index.get_level_values("driver_id").isin(drivers)]
    totals = (
        sums.groupby("period")
        .sum()
        .assign(
            drivers=sums.groupby("period").size(),
            median_score=lambda totals: medians.reindex(totals.index),
        )
    )
    return [_described(row) for row in records(totals.reset_index())]


def _sums(
    db: Connection, fleet_id: int, period: Period, step: Step, zone: ZoneInfo
) -> pd.DataFrame:
    """By step and driver."""
    ends = (at.astimezone(zone).date() for at in period.bounds)
    first_days = pd.period_range(*ends, freq=step[0].upper()).start_time.date
    midnights = literal([datetime.combine(day, time(), zone) for day in first_days], ARRAY(Time))
    number = (func.width_bucket(_s.start, midnights) - 1).label("step")
    query = select(number, _s.driver_id, func.count(), *(func.sum(_s[name]) for name in SUMMED))
    rows = fetch(db, query.where(*period.conditions(fleet_id)).group_by("step", _s.driver_id))
    sums = pd.DataFrame(rows, columns=[*_KEYS, *periods.COLUMNS])
    sums["period"] = first_days[sums["period"].to_numpy(np.int64)]
    return sums.astype(dict.fromkeys(periods.COLUMNS, np.float64))


def _median_scores(sums: pd.DataFrame, params: ScoreParams) -> pd.Series:
    """Among the drivers who are ranked over the whole period, of the scores in their `series`."""
    own, whole = (
        {name: frame[name].to_numpy() for name in frame}
        for frame in (sums, sums.groupby("driver_id").transform("sum"))
    )
    scores = pd.Series(cards(own, params, whole)["score"], sums.index)
    return scores[cards(whole, params)["ranked"]].groupby("period").median().round(1)


def _described(sums: Json) -> Json:
    kinds = {}
    for kind in KINDS:
        part = kind.removeprefix("harsh_")
        events, km = round(sums[f"{part}_events"]), sums[f"{part}_m"] / 1000
        kinds[kind] = {
            "events": events if events or km else None,
            "measured_km": round(km, 1),
            "per_100_km": _per_100(events, km),
        }
    counts = [kind["events"] for kind in kinds.values() if kind["events"] is not None]
    km = sums["distance_m"] / 1000
    return sums | {
        "distance_km": round(km, 1),
        "events": sum(counts) if counts else None,
        "events_per_100_km": _per_100(sum(counts), km) if counts else None,
        "kinds": kinds,
    }


def _per_100(events: int, km: float) -> float | None:
    return round(100 * events / km, 2) if km else None
