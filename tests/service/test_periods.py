"""One period gives one set of trips and events, in every call."""

import io

import pandas as pd
import pytest

from tests.service.harness import new_fleet

ZONE = "Europe/Helsinki"
DAY = {"from": "2024-05-14", "to": "2024-05-15"}


def speeding_trip(vehicle_id, local_start, cruise_kmh=90):
    """Five minutes northwards, the last three of them over 60 km/h."""
    kmh = pd.Series([40] * 40 + [cruise_kmh] * 60)
    time = pd.date_range(local_start, periods=len(kmh), freq="3s", tz=ZONE)
    lat = 60 + (kmh * 3 / 3.6).cumsum() / 111_400
    return pd.DataFrame(
        {"vehicle_id": vehicle_id, "time": time, "lat": lat, "lon": 25, "speed_kmh": kmh}
    )


@pytest.fixture(scope="module")
def midnights(service):
    """Trips that run into 14 May, lie in its first hours, and run out of it."""
    starts = {"Before": "05-13 23:59", "José  Ødegård": "05-14 01:00", "Last": "05-14 23:59"}
    with new_fleet(service) as fleet:
        settings = {"timezone": ZONE, "scoring": {"car": {"cap_kmh": 60}, "min_ranked_km": 1}}
        fleet.result(fleet.patch("/v1/settings", json=settings))
        trips = enumerate(starts.items())
        fleet.upload(pd.concat(speeding_trip(v, f"2024-{at}", 80 + 9 * k) for k, (v, at) in trips))
        yield fleet


def drivers(fleet, path, **query):
    return sorted(item["driver_id"] for item in fleet.items(f"/v1/{path}", **query))


def test_counted_lists_hold_what_the_scorecards_count(midnights):
    scored = drivers(midnights, "scorecards", **DAY)
    assert scored == ["José  Ødegård", "Last"]
    assert drivers(midnights, "trajectories", **DAY, counted=True) == scored
    assert drivers(midnights, "events", **DAY, counted=True, kind="speeding") == scored
    assert drivers(midnights, "trajectories", **DAY) == ["Before", *scored]
    assert drivers(midnights, "events", **DAY, kind="speeding") == ["Before", scored[0]]

    def counts():
        cards = midnights.items("/v1/scorecards", **DAY)
        parts = [part for card in cards for part in card["parts"].values()]
        listed = midnights.items("/v1/events", **DAY, counted=True)
        return sum(part["events"] or 0 for part in parts), len(listed)

    before, listed = counts()
    assert before == listed
    event = midnights.items("/v1/events", driver_id="Last", kind="speeding")[0]
    decision = midnights.result(midnights.post(f"/v1/events/{event['id']}/dismissal"))
    assert counts() == (before - 1, before - 1)
    assert drivers(midnights, "events", **DAY, counted=True, dismissed=True) == ["Last"]
    midnights.result(midnights.delete(decision["url"]))


def test_a_time_is_utc_and_the_calendars_ends_are_no_error(midnights):
    assert drivers(midnights, "scorecards", **{"from": "2024-05-14T00:00"}) == ["Last"]
    for path in ("scorecards", "scorecards/export", "trajectories", "events", "stops"):
        ever = {"from": "0001-01-01", "to": "9999-12-31"}
        assert midnights.get(f"/v1/{path}", params=ever).status_code == 200


def test_an_erasure_takes_the_fleets_day(fleet):
    fleet.result(fleet.patch("/v1/settings", json={"timezone": ZONE}))
    starts = {"in": "2024-05-14 01:00", "out": "2024-05-15 01:00"}
    fleet.upload(pd.concat(speeding_trip(*one) for one in starts.items()))
    fleet.result(fleet.post("/v1/erasures", json=DAY))
    assert drivers(fleet, "trajectories") == ["out"]


def test_an_export_names_its_period_and_takes_an_order_and_a_unit(midnights):
    chosen = DAY | {"order": "worst", "distance_unit": "mi", "bom": True}
    reply = midnights.get("/v1/scorecards/export", params=chosen)
    assert "scorecards_from_2024-05-14_to_2024-05-14.csv" in reply.headers["content-disposition"]
    assert reply.content.startswith(b"\xef\xbb\xbf")
    rows = pd.read_csv(io.BytesIO(reply.content))
    cards = pd.DataFrame(midnights.items("/v1/scorecards", **DAY, order="worst"))
    assert list(rows["driver_id"]) == list(cards["driver_id"])
    assert list(rows["distance_mi"]) == pytest.approx(cards["distance_km"] / 1.609344, abs=0.002)
    assert set(rows["to"]) == {"2024-05-15T00:00:00+03:00"}
    assert midnights.get("/v1/scorecards/export").content.startswith(b'"driver_id"')


@pytest.mark.parametrize("typed", ["jose", " JOSÉ ødeg ", "odegard", "jose-o", "Jose\u0301"])
def test_search_ignores_case_accents_and_spaces(midnights, typed):
    assert drivers(midnights, "drivers", contains=typed) == ["José  Ødegård"]


@pytest.mark.parametrize("step", ["day", "week", "month"])
def test_the_fleets_trend_is_made_of_its_periods_figures(midnights, step):
    steps = midnights.items("/v1/scorecards/trend", step=step)
    ends = [one["period"] for one in steps[1:]] + ["2025-01-01"]
    first_days = {"day": ["05-13", "05-14"], "week": ["05-13"], "month": ["05-01"]}[step]
    assert [one["period"][5:] for one in steps] == first_days
    series = pd.DataFrame(
        one
        for name in drivers(midnights, "scorecards")
        for one in midnights.json(f"/v1/drivers/{name}/scorecard", by=step)["series"]
    )
    for one, end in zip(steps, ends, strict=True):
        period = {"from": one["period"], "to": end}
        totals = midnights.json("/v1/scorecards", **period)["fleet"]
        assert (one["drivers"], one["distance_km"]) == (totals["drivers"], totals["distance_km"])
        assert one["events"] == len(midnights.items("/v1/events", **period, counted=True)) > 0
        rate = 100 * one["events"] / one["distance_km"]
        assert one["events_per_100_km"] == pytest.approx(rate, rel=0.01)
        scores = series["score"][series["period"] == one["period"]]
        assert one["median_score"] == pytest.approx(scores.median(), abs=0.051)
    assert midnights.items("/v1/scorecards/trend", to="2000-01-01") == []
