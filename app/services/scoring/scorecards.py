"""Scorecards: the library's arithmetic on a period's sums, shaped for replies."""

from datetime import UTC, datetime
from typing import Any, Literal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from sqlalchemy import Connection, exists, select

from app import VERSION
from app.db.bulk import fetch
from app.db.engine import transaction
from app.db.tables.scoring import trip_scores
from app.db.tables.trajectories import trajectories
from app.services import caches, frames
from app.services.errors import not_found
from app.services.fleet_settings import settings_of
from app.services.jobs import Json
from app.services.scoring import periods
from app.services.scoring.periods import Period
from app.services.teams import Drivers
from odograph.scoring import PARTS, REASONS, ScoreParams, series
from odograph.scoring.cards import cards, in_order
from odograph.scoring.risk import SUMS

Step = Literal["day", "week", "month"]
_s = trip_scores.c
_rankings: caches.Recent[pd.DataFrame] = caches.Recent(16)
_DIGITS = {"score": 1, "points": 2}  # by the last word of a name
_PART_FIELDS = {
    "score": "score",
    "points_lost": "points",
    "event_points": "event_points",
    "weight": "weight",
    "measured_share": "share",
    "above_usual": "above_usual",
    "events": "events",
}


def ranking(fleet_id: int, period: Period, *, worst_first: bool = False) -> pd.DataFrame:
    """Every driver with a trip in the period. The unranked come last either way."""
    with transaction() as db:
        table = _ranking(db, fleet_id, period, settings_of(db, fleet_id).scoring)
    if worst_first:
        return table.sort_values(["ranked", "score"], ascending=[False, True], kind="stable")
    return table


def of_drivers(table: pd.DataFrame, drivers: Drivers) -> pd.DataFrame:
    return table if drivers is None else table[table["driver_id"].isin(drivers)]


def totals(table: pd.DataFrame, drivers: Drivers = None) -> Json:
    """The distance is only that of these drivers. The rest is what gives a rank its meaning."""
    scores = table["score"][table["ranked"]]
    return {
        "drivers": len(table),
        "ranked": len(scores),
        "median_score": round(float(scores.median()), 1) if len(scores) else None,
        "distance_km": round(float(of_drivers(table, drivers)["distance_km"].sum()), 1),
    }


def described(table: pd.DataFrame) -> list[Json]:
    """Rows of the library's scorecards, with their parts nested."""
    return [
        row
        | {
            "interval": None if row["score"] is None else [row["low"], row["high"]],
            "reason": REASONS.get(row["reason"]),
            "reason_code": row["reason"],
            "trend": row["trend"] and {"direction": row["trend"], "points": row["trend_points"]},
            "parts": {
                part: {field: row.get(f"{part}_{name}") for field, name in _PART_FIELDS.items()}
                for part in PARTS
            },
        }
        for row in frames.records(rounded(table))
    ]


def of_driver(
    fleet_id: int, driver_id: str, period: Period, step: Step, zone: ZoneInfo | None, seen: Drivers
) -> Json:
    with transaction() as db:
        settings = settings_of(db, fleet_id)
        trips = ledger(db, fleet_id, driver_id, period)
        table = _ranking(db, fleet_id, period, settings.scoring)
    card = table[table["driver_id"] == driver_id]
    if card.empty:
        nothing = {name: np.zeros(1) for name in periods.COLUMNS}
        card = pd.DataFrame(cards(nothing, settings.scoring)).assign(driver_id=driver_id)
    zone = zone or settings.zone
    days = trips["start"].dt.tz_convert(zone).dt.tz_localize(None)
    steps = trips.assign(period=days.dt.to_period(step[0].upper()).dt.start_time.dt.date)
    return described(card)[0] | {
        "series": described(series(steps, settings.scoring, "period")),
        "fleet": totals(table, seen),
        "timezone": zone.key,
        "settings": settings.scoring,
        "model_ids": sorted(set(trips["model_id"])),
        "version": VERSION,
        "made_at": datetime.now(UTC),
    }


def ledger(db: Connection, fleet_id: int, driver_id: str, period: Period) -> pd.DataFrame:
    """One driver's trips, as `summarise` takes them."""
    t = trajectories.c
    columns = [_s[name] for name in ("trajectory_id", "driver_id", "start", "model_id")]
    numbers = ["risk", *SUMS]
    query = select(*columns, *(_s[name] for name in numbers)).where(_s.driver_id == driver_id)
    rows = fetch(db, query.where(*period.conditions(fleet_id)).order_by(_s.start, _s.trajectory_id))
    known = exists().where(t.fleet_id == fleet_id, t.driver_id == driver_id)
    if not rows and not db.scalar(select(known)):
        raise not_found("driver", driver_id)
    keys = pd.DataFrame([row[: len(columns)] for row in rows], columns=[c.name for c in columns])
    sums = np.array([row[len(columns) :] for row in rows], np.float64).reshape(-1, len(numbers))
    keys["start"] = pd.to_datetime(keys["start"], utc=True)
    return pd.concat([keys, pd.DataFrame(sums, columns=numbers)], axis=1)


def _ranking(db: Connection, fleet_id: int, period: Period, params: ScoreParams) -> pd.DataFrame:
    """A rank needs every driver's score, so the table is kept for the next page or driver."""

    def rank() -> pd.DataFrame:
        drivers, sums = periods.sums(db, fleet_id, period)
        columns = cards(sums, params)
        return pd.DataFrame({"driver_id": drivers, **columns}).iloc[in_order(columns)]

    return _rankings.get((fleet_id, period, params), periods.stamp(db, fleet_id, period), rank)


def rounded(table: pd.DataFrame) -> dict[str, Any]:
    return {
        name: frames.rounded(column, _DIGITS.get(name.rpartition("_")[2], 3))
        if column.dtype.kind == "f"
        else column.array
        for name, column in table.items()
    }
