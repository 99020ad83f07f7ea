"""Lists take short cuts through a long history. Each must give what the long way gives."""

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import text

from app.db.engine import transaction
from app.services.trips import filters, trajectories
from tests.service import town
from tests.service.harness import new_fleet

START = pd.Timestamp("2024-03-01", tz="UTC")
HOURS = 72


def overlapping_trips(seed, count=40):
    """Trips of three vehicles at random times, of which a few last for hours and hold others."""
    rng, trips = np.random.default_rng(seed), []
    for number in range(count):
        minutes = np.arange(rng.choice([5, 20, 600], p=[0.45, 0.45, 0.1]))
        start = START + pd.Timedelta(minutes=int(rng.integers(60 * HOURS)))
        fixes = {
            "time": start + pd.to_timedelta(minutes, unit="min"),
            "lat": 45 + rng.uniform(0, 0.1) + 0.01 * np.sin(minutes / 3),
            "lon": 7 + rng.uniform(0, 0.1) + 0.01 * np.cos(minutes / 3),
        }
        names = {"vehicle_id": f"v{number % 3}", "driver_id": f"d_{rng.integers(12)}"}
        trips.append(pd.DataFrame(fixes | names | {"trip_id": f"{seed}-{number}"}))
    return pd.concat(trips)


@pytest.fixture(scope="module")
def stored(service):
    with new_fleet(service) as api:
        api.uploads = {seed: api.upload(overlapping_trips(seed))["upload_id"] for seed in (1, 2)}
        town.settle(api)
        yield api


def periods():
    hours = np.sort(np.random.default_rng(0).uniform(-2, HOURS + 12, (6, 2)))
    return [[START + pd.Timedelta(hours=round(hour, 2)) for hour in pair] for pair in hours]


@pytest.mark.parametrize(("since", "until"), periods())
def test_a_period_holds_what_overlaps_it_on_pages_of_any_length(stored, since, until):
    period = {"from": since.isoformat(), "to": until.isoformat()}
    with transaction() as db:
        view = 'SELECT vehicle_id, start, "end" FROM stops WHERE fleet_id = :id ORDER BY 1, 2'
        stops = db.execute(text(view), {"id": stored.fleet_id}).all()
    expected = [stop for stop in stops if stop.end >= since and stop.start < until]
    for limit in (1, 3, 1000):
        found = stored.items("/v1/stops", limit=limit, **period)
        times = [(s["vehicle_id"], pd.Timestamp(s["start"]), pd.Timestamp(s["end"])) for s in found]
        assert times == list(map(tuple, expected))
    assert stored.items("/v1/trajectories", limit=7, **period) == [
        trip
        for trip in stored.items("/v1/trajectories")
        if pd.Timestamp(trip["end"]) >= since and pd.Timestamp(trip["start"]) < until
    ]


@pytest.mark.parametrize("few", [0, 1000])
def test_a_filter_finds_the_same_trips_whether_they_count_as_few_or_many(stored, monkeypatch, few):
    def found(**wanted):
        listed = trajectories.listing(stored.fleet_id, filters.Filter(**wanted), None, 1000)
        return {trip["trip_id"] for trip in listed}

    monkeypatch.setattr(filters, "FEW_TRIPS", few)
    for seed, upload_id in stored.uploads.items():
        assert found(upload_id=upload_id) == set(overlapping_trips(seed)["trip_id"])
    fixes = pd.concat(map(overlapping_trips, stored.uploads))
    assert found(bbox=(6, 45.06, 8, 46)) == set(fixes["trip_id"][fixes["lat"] >= 45.06])


def test_drivers_are_counted_and_searched_page_by_page(stored):
    trips = pd.DataFrame(stored.items("/v1/trajectories")).groupby("driver_id")
    totals = {
        "trajectories": ("id", "size"),
        "first_start": ("start", "min"),
        "last_end": ("end", "max"),
    }
    expected = trips.agg(**totals).assign(team=None).reset_index().to_dict("records")
    assert stored.items("/v1/drivers", limit=5) == expected
    matching = [driver for driver in expected if "_1" in driver["driver_id"]]
    assert stored.items("/v1/drivers", contains="D_1", limit=1) == matching
    assert stored.items("/v1/drivers", contains="%") == []


def test_hot_spots_of_all_time_follow_changes_to_old_months_and_to_new(fleet):
    fleet.upload(town.ROADS, "/v1/networks")
    day, uploaded = town.driving().query("time < '2024-05-07T00:00Z'"), []

    def check():
        spots, events = fleet.items("/v1/events/hot-spots"), fleet.items("/v1/events")
        assert sum(spot["events"] for spot in spots) == len(events) > 0
        assert spots == fleet.items("/v1/events/hot-spots", **{"from": "2000-01-01"})

    for days in (0, 120, 150, 151, 1):
        moved = day.assign(time=day.time + pd.Timedelta(days=days), trip_id=day.trip_id + str(days))
        uploaded.append(fleet.upload(moved)["upload_id"])
        check()
    fleet.result(fleet.delete(f"/v1/uploads/{uploaded[0]}"))
    check()
