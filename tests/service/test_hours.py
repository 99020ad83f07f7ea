"""Hours through the service, however the fixes arrive. The rules are tested in tests/hours."""

import numpy as np
import pandas as pd
import pytest

from tests.cutting.drives import START, itinerary
from tests.service import live, town


def driven(start, *legs, **columns):
    frame = itinerary(*legs, interval_s=30, noise_m=3, **columns)
    return frame.assign(time=frame["time"] - START + pd.Timestamp(start, tz="Europe/Berlin"))


def idling_day(idle_h=0.75):
    """It drives, stands with the engine on across midnight, drives back and switches off."""
    frame = driven("2024-05-14 23:20", (600, 12), (3600 * idle_h, 0), (600, -12), (900, 0))
    return frame.assign(ignition=np.arange(len(frame)) < len(frame) - 30)


def episodes(fleet, **params):
    return [(e["kind"], e["duration_s"]) for e in fleet.items("/v1/hours/episodes", **params)]


def test_a_night_at_the_wheel_when_the_clocks_go_back(fleet):
    night = driven("2024-10-26 23:00", (6 * 3600, 25), vehicle_id="truck")
    fleet.upload(pd.concat([night, idling_day()]))
    hours = fleet.json("/v1/hours", **{"from": "2020-01-01"})
    truck, van = hours["items"]  # by the clock of the place, since the fleet has no zone
    assert (
        truck["night"]
        == truck["long_stint"]
        == truck["out_of_hours"]
        == {"hours": 6, "episodes": 1}
    )
    assert (truck["idling"], bool(truck["no_idling_reason"])) == (None, True)
    assert van["idling"] == {"hours": 0.75, "episodes": 1}
    assert hours["total"]["idling"] == van["idling"]

    rules = {"night_from": "00:00", "night_to": "04:00", "idling_s": 3000}
    fleet.result(fleet.patch("/v1/settings", json={"timezone": "Europe/Berlin", "hours": rules}))
    assert episodes(fleet, kind="night", driver_id="truck") == [("night", 5 * 3600)]
    assert episodes(fleet, kind="idling", **{"from": "2020-01-01"}) == []
    assert episodes(fleet, **{"from": "2024-10-27"}) == [("night", 5 * 3600)]
    assert len(episodes(fleet, to="2024-10-27", driver_id="truck")) == 2
    assert fleet.patch("/v1/settings", json={"hours": {"break_s": 1}}).status_code == 422
    assert fleet.json("/v1/hours", to="2020-01-01")["total"]["driving_h"] == 0


def test_idling_follows_from_the_fixes_however_they_come_and_go(fleet):
    day = idling_day(idle_h=9)
    whole = [("idling", 9 * 3600)]
    parts = [fleet.upload(part) for part in (day[900:], day[:200], day[200:900])]
    assert episodes(fleet, kind="idling") == whole
    fleet.result(fleet.delete(f"/v1/uploads/{parts[2]['upload_id']}"))
    assert [s for _, s in episodes(fleet, kind="idling")] == [179 * 30, 200 * 30]
    live.send(fleet, day[200:900])
    live.fall_silent(fleet)
    town.settle(fleet)
    assert episodes(fleet, kind="idling") == whole

    entry = {"vehicle_id": "van", "driver_id": "ana", "start": "2024-01-01T00:00Z"}
    fleet.result(fleet.post("/v1/roster", json={"items": [entry]}))
    fleet.upload(driven("2024-06-01 12:00", (600, 12), vehicle_id="truck"))
    fleet.result(fleet.post("/v1/vehicles/truck/merge", json={"other_id": "van"}))
    (spell,) = fleet.items("/v1/hours/episodes", kind="idling")
    assert (spell["driver_id"], spell["vehicle_id"]) == ("ana", "truck")
    assert spell["lat"] == pytest.approx(day["lat"][100], abs=1e-3)
    fleet.result(fleet.delete("/v1/drivers/ana"))
    assert episodes(fleet, kind="idling", **{"from": "2020-01-01"}) == []
