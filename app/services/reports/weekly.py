"""Making the report of one week, for a fleet or a team."""

from datetime import UTC, date, datetime, timedelta

import pandas as pd
from sqlalchemy import Connection, func, select

from app.db.engine import transaction
from app.db.queries import among
from app.db.tables.coaching import talks
from app.db.tables.trajectories import trajectories
from app.db.tables.uploads import vehicles
from app.services import access, fleet_settings, hours
from app.services.coaching import changes, disputes
from app.services.intake.vehicles import last_seen
from app.services.jobs import Json
from app.services.reports.model import WeeklyReport
from app.services.scoring import hot_spots, scorecards, trend
from app.services.scoring.events import Choice
from app.services.scoring.periods import Period
from app.services.teams import Drivers
from app.services.trips.filters import Filter
from odograph.hours import KINDS

WEEK = timedelta(weeks=1)
TREND_WEEKS, ROWS, SILENT_ROWS = 8, 5, 10
NOTABLE_POINTS, GOOD_SCORE = 5, 80
SILENCE = timedelta(days=5)  # longer than a long weekend
SPOT_M = 200


def monday_of(day: date) -> date:
    return day - timedelta(days=day.weekday())


def make(fleet_id: int, day: date | None, team: str | None, drivers: Drivers) -> WeeklyReport:
    """Of the week of this day. Without one, of the latest week that is over and has a trip."""
    zone = fleet_settings.get(fleet_id).zone
    if day is None:
        this_week = monday_of(datetime.now(zone).date())
        over = Filter(until=changes.period_of((this_week, this_week), zone).since, drivers=drivers)
        with transaction() as db:
            latest = db.scalar(
                select(func.max(trajectories.c.start)).where(*over.conditions(db, fleet_id))
            )
        day = latest.astimezone(zone).date() if latest else this_week - WEEK
    monday = monday_of(day)
    mondays = [monday - back * WEEK for back in reversed(range(TREND_WEEKS))]
    weeks = [changes.period_of((first, first + WEEK), zone) for first in mondays]
    cards = [scorecards.of_drivers(scorecards.ranking(fleet_id, week), drivers) for week in weeks]
    counted = Filter(since=weeks[-1].since, until=weeks[-1].until, counted=True, drivers=drivers)
    eight_weeks = Period(weeks[0].since, weeks[-1].until)
    steps = {step["period"]: step for step in trend.steps(fleet_id, eight_weeks, "week", drivers)}
    parts: Json = {
        "fleet_name": access.fleet_name(fleet_id),
        "trend": [
            _week(first, table, steps.get(first, {}))
            for first, table in zip(mondays, cards, strict=True)
        ],
        "hours": _hours(hours.summary(fleet_id, weeks[-1], drivers)),
        "hot_spots": hot_spots.listing(fleet_id, Choice(counted), SPOT_M, slice(0, ROWS)),
    }
    with transaction() as db:
        silent = _silent(db, fleet_id, team, drivers, eight_weeks)
        parts |= {
            "changed": _changed(db, fleet_id, monday, drivers),
            "talk_to": _talk_to(db, fleet_id, cards[-1]),
            "disputes_waiting": disputes.count_waiting(db, fleet_id, drivers),
            "silent": silent[:SILENT_ROWS],
            "silent_count": len(silent),
        }
    about = {"team": team, "week": monday, "timezone": zone.key, "made_at": datetime.now(UTC)}
    return WeeklyReport.model_validate(about | parts)


def _week(monday: date, cards: pd.DataFrame, step: Json) -> Json:
    counts = {name: step.get(name) for name in ("events", "events_per_100_km")}
    return scorecards.totals(cards) | counts | {"week": monday}


def _changed(db: Connection, fleet_id: int, monday: date, drivers: Drivers) -> list[Json]:
    found = changes.between(db, fleet_id, (monday - changes.SPAN, monday), (monday, monday + WEEK))
    clear: list[Json] = [
        change | {"driver_id": name}
        for name, change in found.items()
        if (drivers is None or name in drivers)
        and change["verdict"] in ("improved", "worsened")
        and min(abs(change["points"]), abs(change["after"] - change["before"])) >= NOTABLE_POINTS
    ]
    return sorted(clear, key=lambda change: -abs(change["points"]))[:ROWS]


def _talk_to(db: Connection, fleet_id: int, cards: pd.DataFrame) -> list[Json]:
    lowest = cards[cards["ranked"] & (cards["score"] < GOOD_SCORE)].nsmallest(ROWS, "score")
    latest = select(talks.c.driver_id, func.max(talks.c.date)).filter_by(fleet_id=fleet_id)
    latest = latest.where(among(talks.c.driver_id, lowest["driver_id"])).group_by(talks.c.driver_id)
    last_talks, found = dict(db.execute(latest).all()), []
    for card in scorecards.described(lowest):
        name, part = max(card["parts"].items(), key=lambda named: named[1]["points_lost"] or 0)
        found.append(
            card
            | part
            | {
                "score": card["score"],
                "about": name,
                "last_talk": last_talks.get(card["driver_id"]),
            }
        )
    return found


def _hours(summary: Json) -> list[Json]:
    found = []
    for kind in KINDS:
        own = {row["driver_id"]: row[kind]["hours"] for row in summary["items"] if row[kind]}
        most = sorted(filter(own.get, own), key=lambda name: -own[name])[:3]
        total = summary["total"][kind] or {"hours": None, "episodes": None}
        found.append(
            total
            | {"kind": kind, "most": [{"driver_id": name, "hours": own[name]} for name in most]}
        )
    return found


def _silent(
    db: Connection, fleet_id: int, team: str | None, drivers: Drivers, weeks: Period
) -> list[Json]:
    """A team hears of its own vehicles, and of any in no team that one of its drivers had last."""
    since, until = weeks.bounds
    until = min(until, datetime.now(UTC))
    seen = select(vehicles.c.vehicle_id, vehicles.c.name, last_seen(until)).filter_by(
        fleet_id=fleet_id
    )
    if team:
        t, v = trajectories.c, vehicles.c
        before = t.fleet_id == fleet_id, t.vehicle_id == v.vehicle_id, t.start < until
        last = select(among(t.driver_id, drivers or ())).where(*before).order_by(t.start.desc())
        seen = seen.where((v.team == team) | (v.team.is_(None) & last.limit(1).scalar_subquery()))
    rows = db.execute(seen.order_by(vehicles.c.vehicle_id))
    silent = [
        row._asdict() for row in rows if row.last_seen and since <= row.last_seen < until - SILENCE
    ]
    return sorted(silent, key=lambda row: row["last_seen"], reverse=True)
