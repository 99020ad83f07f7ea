"""The sums by day and month must equal those of the trips themselves, whatever has changed."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
from sqlalchemy import delete, insert, select, text

from app.db.engine import transaction
from app.db.tables.score_sums import score_sums
from app.db.tables.scoring import trip_scores
from app.services.scoring import periods
from app.services.scoring.periods import Period
from tests.service import town

NEW_YEAR = datetime(2024, 1, 1, tzinfo=UTC)


def spread_over_months(seed=0):
    """The town's days, each moved by up to three months."""
    fixes = town.driving().copy()
    day = fixes["time"].dt.floor("D")
    days = np.random.default_rng(seed).choice(90, day.nunique(), replace=False)
    moves = {
        old: NEW_YEAR + timedelta(int(n)) - old for old, n in zip(day.unique(), days, strict=True)
    }
    return fixes.assign(time=fixes["time"] + day.map(moves))


def trips_of(fleet):
    with transaction() as db:
        rows = db.execute(select(trip_scores).filter_by(fleet_id=fleet.fleet_id))
        return pd.DataFrame(rows.all(), columns=list(rows.keys())).assign(trips=1)


def assert_sums_hold(fleet):
    trips, rng = trips_of(fleet), np.random.default_rng(0)
    edges = [None, datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)]
    edges += [NEW_YEAR.replace(month=month) for month in range(1, 5)]
    edges += [at.to_pydatetime() for at in (*trips["start"], *trips["start"].dt.floor("D"))]
    for since, until in [(None, None), *rng.choice(np.array(edges, object), (60, 2))]:
        chosen = [(not since or at >= since) and (not until or at < until) for at in trips["start"]]
        expected = trips[chosen].groupby("driver_id")[list(periods.COLUMNS)].sum()
        with transaction() as db:
            drivers, sums = periods.sums(db, fleet.fleet_id, Period(since, until))
        assert drivers == list(expected.index)
        np.testing.assert_allclose(pd.DataFrame(sums), expected, rtol=1e-9, atol=1e-9)


def trip_counts(fleet):
    return {card["driver_id"]: card["trips"] for card in fleet.items("/v1/scorecards")}


def test_sums_and_kept_rankings_follow_uploads_rosters_and_deletions(fleet):
    fixes = spread_over_months()
    early = fixes["time"] < fixes["time"].median().floor("D")
    first = fleet.upload(fixes[early])
    assert sum(trip_counts(fleet).values()) == first["trajectories"]
    fleet.upload(fixes[~early])
    town.settle(fleet)
    assert_sums_hold(fleet)
    before, vehicle = trip_counts(fleet), fixes["vehicle_id"].iloc[0]
    assert before == trips_of(fleet).groupby("driver_id").size().to_dict()

    entry = {"vehicle_id": vehicle, "driver_id": "stand-in", "start": "2020-01-01T00:00:00Z"}
    fleet.result(fleet.post("/v1/roster", json={"items": [entry]}))
    assert trip_counts(fleet)["stand-in"] in before.values()
    assert len(trip_counts(fleet)) == len(before)
    assert_sums_hold(fleet)

    fleet.result(fleet.delete(f"/v1/uploads/{first['upload_id']}"))
    town.settle(fleet)
    assert sum(trip_counts(fleet).values()) == sum(before.values()) - first["trajectories"]
    assert_sums_hold(fleet)

    fleet.result(fleet.delete(f"/v1/uploads/{fleet.items('/v1/uploads')[0]['id']}"))
    assert trip_counts(fleet) == {}
    with transaction() as db:
        assert not db.execute(select(score_sums).filter_by(fleet_id=fleet.fleet_id)).all()


def test_two_writers_of_one_drivers_month_both_count(fleet):
    fleet.upload(town.driving(drivers=1))
    town.settle(fleet)
    with transaction() as db:
        gone = delete(trip_scores).filter_by(fleet_id=fleet.fleet_id).returning(trip_scores)
        first, second, *_ = (row._asdict() for row in db.execute(gone))

    def add(row):
        with transaction() as db:
            db.execute(insert(trip_scores).values(row))

    with ThreadPoolExecutor(1) as pool:
        with transaction() as db:
            db.execute(insert(trip_scores).values(first))
            waiting = pool.submit(add, second)
            blocked = text(
                "SELECT count(*) FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"
            )
            while not (db.scalar(blocked) or waiting.done()):
                pass
        waiting.result()
    assert list(trip_counts(fleet).values()) == [2]
    assert_sums_hold(fleet)


def test_scorecards_stay_whole_while_trips_are_matched_again(fleet):
    fleet.upload(town.driving())
    town.settle(fleet)
    before = trip_counts(fleet)
    job = fleet.post_file(town.ROADS, "/v1/networks").json()
    while not fleet.json(job["url"])["finished_at"]:
        assert trip_counts(fleet) == before
    town.settle(fleet)
    assert all(
        card["parts"]["speeding"]["measured_share"] for card in fleet.items("/v1/scorecards")
    )
    assert_sums_hold(fleet)
