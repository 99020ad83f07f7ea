import subprocess
import time

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import select

from app.db.engine import transaction
from app.db.tables.uploads import fix_batches
from app.services.live import states
from tests.cutting.drives import START, itinerary
from tests.service import live, town
from tests.service.harness import ODOGRAPH, new_fleet
from tests.service.test_erasure import NAME, holding_the_subject, subject


def recently(frame):
    """The same drive, ending now."""
    return frame.assign(time=frame.time + (pd.Timestamp.now("UTC").floor("s") - frame.time.max()))


def test_an_open_trip_has_provisional_labels_until_a_stop_closes_it(fleet):
    drive = recently(itinerary((300, 12), (600, 0)))
    live.send(fleet, drive[:40])
    live.followed(fleet)
    live.send(fleet, drive[40:60])
    live.followed(fleet)
    (vehicle,), (trip,) = fleet.items("/v1/live/vehicles"), fleet.items("/v1/trajectories")
    assert (vehicle["driving"], vehicle["label"], vehicle["lon"]) == (
        True,
        "cruising",
        drive.lon[59],
    )
    assert (trip["id"], trip["provisional"], trip["fixes"]) == (vehicle["trajectory_id"], True, 60)
    assert trip["end"] == vehicle["time"]
    url = f"/v1/trajectories/{trip['id']}"
    early = fleet.items(f"{url}/slices", features=True)
    assert {(s["label"], s["provisional"], s["tsl1"]) for s in early} == {("cruising", True, None)}
    assert 3500 < fleet.json(f"{url}/route")["properties"]["distance_m"] < 3600

    live.send(fleet, drive[60:])
    live.settled(fleet)
    (closed,) = fleet.items("/v1/trajectories")
    assert (closed["id"], closed["provisional"], closed["arrived"]) == (trip["id"], False, True)
    final = fleet.items(f"{url}/slices")
    assert [s["end"] for s in final[: len(early)]] == [s["end"] for s in early]
    assert all(s["model_id"] and not s["provisional"] for s in final)
    assert fleet.json("/v1/live/vehicles/van")["driving"] is False
    assert fleet.items("/v1/drivers/van/states", kind="destination")
    of_chores = ("catch_up", "topics")  # the hourly ones may come round meanwhile
    kinds = [event.type for event in live.heard(fleet) if event.data.get("kind") not in of_chores]
    assert (kinds[0], kinds[-1], set(kinds[1:-1])) == ("trip.opened", "trip.closed", {"slice"})


def test_a_fix_dated_ahead_waits_but_a_fast_clock_is_followed(fleet):
    def seen(name, fix):
        found = fleet.items("/v1/live/vehicles")
        return [v for v in found if (v["vehicle_id"], v["lon"]) == (name, fix.lon.item())]

    drive, nine_minutes = recently(itinerary((300, 12))), pd.Timedelta(minutes=9)
    fast = drive.assign(vehicle_id="fast", time=drive.time + nine_minutes)
    stray = drive[39:40].assign(time=drive.time.max() + nine_minutes)
    live.send(fleet, pd.concat([drive[:40], stray, fast[:1]]))
    live.until(lambda: seen("van", drive[39:40]))
    live.send(fleet, pd.concat([stray, drive[40:60], fast[1:60]]))
    for name, frame in (("van", drive), ("fast", fast)):
        live.until(lambda name=name: seen(name, drive[59:60]))
        live.send(fleet, frame[60:])
        (vehicle,) = live.until(lambda name=name: seen(name, drive[60:]))
        assert (vehicle["driving"], pd.Timestamp(vehicle["time"])) == (True, frame.time.max())
        (trip,) = fleet.items("/v1/trajectories", vehicle_id=name)
        route = fleet.json(f"/v1/trajectories/{trip['id']}/route")["properties"]
        assert route["distance_m"] == pytest.approx(3600, abs=20)


def test_silence_closes_an_old_trip_soon_and_a_present_one_later(fleet):
    drive = itinerary((300, 12))
    live.send(fleet, pd.concat([drive, recently(drive.assign(vehicle_id="now"))]))
    live.skip_silence(fleet, 10)
    live.until(lambda: fleet.items("/v1/live/vehicles", driving=False))
    live.settled(fleet)
    trips = {trip["vehicle_id"]: trip["provisional"] for trip in fleet.items("/v1/trajectories")}
    assert trips == {"van": False, "now": True}


def test_a_shuffled_feed_with_a_killed_worker_ends_as_an_upload_does(fleet, service):
    known, new = town.driving(2, 2), town.driving(3, 2, seed=1).drop(columns="trip_id")
    new = new.assign(vehicle_id="live-" + new.vehicle_id.astype(str)).sort_values("time")
    rng = np.random.default_rng(0)
    feed = pd.concat([new, new.sample(frac=0.05, random_state=0)])
    delay_s = rng.choice([0, 20, 50_000], len(feed), p=[0.95, 0.04, 0.01])
    feed = feed.iloc[np.argsort(feed.time + pd.to_timedelta(delay_s, "s"), kind="stable")]
    with new_fleet(service) as calm:
        for one in (fleet, calm):
            one.upload(town.ROADS, "/v1/networks")
            one.upload(known)
            town.pin_first_model(one)
        calm.upload(new)
        for number, rows in enumerate(np.array_split(np.arange(len(feed)), 8)):
            live.send(fleet, feed.iloc[rows], size=50)
            if number == 3:
                live.worker_of(service).kill()
            live.followed(fleet)
        live.fall_silent(fleet)
        assert town.answers(fleet) == town.answers(calm)
    with transaction() as db:
        stored = db.scalars(
            select(fix_batches.c.id).filter_by(fleet_id=fleet.fleet_id, upload_id=None)
        )
        assert len(stored.all()) < 60


def test_late_fixes_join_their_own_drivers_trip(fleet):
    first = itinerary((1200, 12), driver_id="A")
    second = first.assign(time=first.time + pd.Timedelta(hours=2), driver_id="B")
    missing = first.time.between(START + pd.Timedelta(minutes=5), START + pd.Timedelta(minutes=8))
    live.send(fleet, pd.concat([first[~missing], second]))
    live.fall_silent(fleet)
    before, present = fleet.items("/v1/trajectories"), fleet.json("/v1/live/vehicles/van")
    live.send(fleet, first[missing].drop(columns="driver_id"))
    live.settled(fleet)
    after = fleet.items("/v1/trajectories")
    assert [(t["driver_id"], t["fixes"]) for t in after] == [("A", len(first)), ("B", len(second))]
    assert (after[0]["id"], after[1]) == (before[0]["id"], before[1])
    assert fleet.json("/v1/live/vehicles/van") | {"heard_at": 0} == present | {"heard_at": 0}
    assert len(live.heard(fleet, types="trip.closed")) == 2


def test_a_parked_trackers_repeats_are_not_kept(fleet):
    fix = itinerary((5, 0))[:1]
    for _ in range(3):
        live.send(fleet, fix)
        live.followed(fleet)
    with transaction() as db:
        assert len(db.execute(select(fix_batches).filter_by(fleet_id=fleet.fleet_id)).all()) == 1


def test_a_known_driver_gets_destinations_and_a_speeder_events(fleet):
    days = [itinerary((600, 12), (900, 0), (600, -12), (900, 0), driver_id="Aino")] * 4
    days = [day.assign(time=day.time + pd.Timedelta(days=k)) for k, day in enumerate(days)]
    fleet.upload(pd.concat(days[:3]))
    cap = {"scoring": {"car": {"cap_kmh": 30}}}
    fleet.result(fleet.patch("/v1/settings", json=cap))
    for first in (0, 20, 40):
        live.send(fleet, days[3][first : first + 20])
        live.followed(fleet)
    vehicle = fleet.json("/v1/live/vehicles/van")
    assert vehicle["driver_id"] == "Aino"
    assert abs(vehicle["destinations"][0]["lon"] - days[0].lon.max()) < 0.002
    events = live.heard(fleet, types="event,prediction", driver_id="Aino")
    assert [event.data["kind"] for event in events if event.type == "event"] == ["speeding"]
    assert events[-1].data["items"] == vehicle["destinations"]


def test_erasure_leaves_nothing_of_a_live_driver(fleet):
    for erase in (f"/v1/drivers/{NAME}", f"/v1/vehicles/{NAME}", None):
        names = {"vehicle_id": NAME} if erase and "vehicles" in erase else {"driver_id": NAME}
        live.send(fleet, subject(0, **names)[:400])
        live.settled(fleet)
        assert {"live_vehicles", "notifications", "fix_batches"} <= holding_the_subject(fleet)
        period = {"from": "2024-05-14T00:00:00Z", "to": "2024-05-15T00:00:00Z"}
        fleet.result(fleet.delete(erase) if erase else fleet.post("/v1/erasures", json=period))
        live.settled(fleet)
        assert holding_the_subject(fleet) == set()
        assert fleet.items("/v1/live/vehicles") == []


def test_a_merged_id_feeds_the_vehicle_that_was_kept(fleet):
    drive = itinerary((600, 12))
    live.send(fleet, pd.concat([drive[:40].assign(vehicle_id="old"), drive[40:80]]))
    live.followed(fleet)
    fleet.result(fleet.post("/v1/vehicles/van/merge", json={"other_id": "old"}))
    live.send(fleet, drive[80:].assign(vehicle_id="old"))
    live.fall_silent(fleet)
    assert [v["vehicle_id"] for v in fleet.items("/v1/live/vehicles")] == ["van"]
    trips = fleet.items("/v1/trajectories")
    assert [(t["vehicle_id"], t["fixes"], t["provisional"]) for t in trips] == [("van", 121, False)]


def test_replay_plays_a_file_as_if_it_were_happening_now(fleet, service, tmp_path):
    drive = itinerary((300, 12), speed_kmh=43.2, trip_id="left out")
    drive.to_csv(tmp_path / "drive.csv", index=False)
    env = service.env | {"ODOGRAPH_URL": service.url, "ODOGRAPH_API_KEY": fleet.key}
    command = [*ODOGRAPH, "replay", tmp_path / "drive.csv", "--speed=150", "--now"]
    assert "61 fixes of 1 vehicles" in subprocess.check_output(command, env=env, text=True)
    live.followed(fleet)
    vehicle = fleet.json("/v1/live/vehicles/van")
    assert (vehicle["driving"], vehicle["speed_kmh"]) == (True, 43.2)
    assert 0 <= time.time() - pd.Timestamp(vehicle["time"]).timestamp() < 30
    assert len(live.heard(fleet, types="slice")) > 10


def test_the_cache_of_recent_fixes_drops_the_oldest_and_the_idle(monkeypatch):
    monkeypatch.setattr(states, "CACHE_BYTES", 1000)
    cache, held = states.RecentFixes(), [states.State(1, str(k), "", revision=1) for k in range(50)]
    cache.keep(held, [bytes(100)] * 50)
    assert cache.held.currsize == 1000
    assert cache.of(None, held[-10:], []) == [bytes(100)] * 10
    cache.held.expire(time.monotonic() + states.CACHE_IDLE_S + 1)
    assert cache.held.currsize == 0


def test_a_live_trip_that_an_upload_continues_is_closed(fleet):
    drive = itinerary((600, 12))
    live.send(fleet, drive[:50])
    live.followed(fleet)
    fleet.upload(drive)
    live.fall_silent(fleet)
    trips = fleet.items("/v1/trajectories")
    assert [(trip["fixes"], trip["provisional"]) for trip in trips] == [(len(drive), False)]
