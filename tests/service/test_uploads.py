import gzip

import numpy as np
import pandas as pd
import pytest

import odograph
from app.db.engine import transaction
from app.db.tables.uploads import fix_batches
from app.services.intake import batches, windows
from odograph.cutting import CutParams
from tests.cutting.drives import itinerary, random_day
from tests.service.harness import new_fleet

TWO_TRIPS = itinerary((600, 12), (1200, 0), (600, -12), (900, 0))


def everything(fleet):
    """All that depends on the fixes alone, without ids."""
    found = []
    for trip in fleet.items("/v1/trajectories"):
        url = f"/v1/trajectories/{trip.pop('id')}"
        slices = fleet.items(f"{url}/slices", features=True)
        kept = ("start", "end", "lat", "lon", "mean_speed_kmh", "speeding", "features")
        found.append((trip, fleet.json(f"{url}/route"), [[s[k] for k in kept] for s in slices]))
    return sorted(found, key=lambda entry: entry[0]["trip_id"]), fleet.items("/v1/stops")


def test_a_file_becomes_trips_with_routes_and_slices(fleet):
    reply = fleet.post_file(gzip.compress(TWO_TRIPS.to_csv(index=False).encode()), name="a.csv.gz")
    assert reply.headers["location"] == reply.json()["url"]
    result = fleet.result(reply)
    assert (result["rows"], result["accepted"], result["trajectories"]) == (661, 661, 2)
    assert [gap["what"] for gap in result["missing"]] == ["roads"]
    trips = fleet.json(result["trajectories_url"])["items"]
    assert [trip["distance_m"] for trip in trips] == pytest.approx([7200, 7200], abs=70)
    slices = [fleet.items(f"/v1/trajectories/{trip['id']}/slices") for trip in trips]
    assert sum(map(len, slices)) == result["slices"] > 0
    assert slices[0][5]["mean_speed_kmh"] == pytest.approx(43.2, abs=0.3)
    line = fleet.json(f"/v1/trajectories/{trips[0]['id']}/route")["geometry"]["coordinates"][0]
    assert line[0] == [11.5, 48.1]


def test_the_json_form_is_read_like_a_file(fleet):
    fixes = TWO_TRIPS[:50].assign(time=lambda f: f.time.map(pd.Timestamp.isoformat))
    body = {"vehicle_id": "v", "driver_id": "d", "trip_id": "t"}
    body["fixes"] = fixes[["time", "lat", "lon"]].to_dict("records")
    assert fleet.result(fleet.post("/v1/trajectories", json=body))["accepted"] == 50
    (trip,) = fleet.items("/v1/trajectories")
    assert (trip["vehicle_id"], trip["driver_id"], trip["trip_id"]) == ("v", "d", "t")


def test_the_same_file_twice_adds_nothing(fleet):
    fleet.upload(TWO_TRIPS)
    before = fleet.items("/v1/trajectories")
    again = fleet.upload(TWO_TRIPS)
    assert (again["accepted"], again["duplicates"], again["new_trajectories"]) == (0, 661, 0)
    assert fleet.items("/v1/trajectories") == before


@pytest.mark.parametrize("change", [{"lat": 49.1}, {"speed_kmh": 55}, {"driver_id": "b"}])
def test_fixes_that_contradict_stored_ones_are_pointed_out(fleet, change):
    drive = itinerary((300, 12), speed_kmh=43, driver_id="a")
    assert fleet.upload(drive)["notes"] == fleet.upload(drive)["notes"] == []
    for dry_run in (True, False):
        notes = fleet.upload(drive.assign(**change), dry_run=dry_run)["notes"]
        assert [note[:14] for note in notes] == ["At 61 instants"]


def test_a_reused_trip_id_makes_a_trip_each_time(fleet):
    drive = itinerary((300, 12), trip_id="1")
    fleet.upload(drive.assign(time=drive.time + pd.Timedelta(days=30)))
    (later,) = fleet.items("/v1/trajectories")
    fleet.upload(drive)
    trips = sorted(fleet.items("/v1/trajectories"), key=lambda trip: trip["start"])
    assert [(trip["trip_id"], trip["fixes"]) for trip in trips] == [("1", 61)] * 2
    assert trips[1]["id"] == later["id"]


def days_with_trip_ids(seed):
    """Ids that repeat or last for days, over pauses on either side of every rule's reach."""
    rng, legs = np.random.default_rng(seed), []
    for pause_s in rng.permutation([900, 1900, 5000, 7100, 7300, 12_000, 30_000, 90_000]):
        pause = (pause_s, 0, "silent") if rng.random() < 0.7 else (pause_s, 0)
        legs += [(int(rng.integers(300, 2500)), rng.choice([-12, 9])), pause]
    frame = itinerary(*legs, interval_s=60, noise_m=3, seed=seed)
    ids = np.array(["1", "2"])[np.arange(len(frame)) * 5 // len(frame) % 2]
    return frame.assign(trip_id=np.where(rng.random(len(frame)) < 0.1, None, ids))


@pytest.mark.parametrize(("seed", "split"), [(0, True), (2, False)])
def test_split_trip_ids_end_as_in_one_file_in_any_order(fleet, seed, split):
    def assert_as_one_file(frame):
        trips = odograph.read_trajectories(frame, cutting=CutParams(split_trip_ids=split))
        ends = (trips.fixes.first("time_s"), trips.fixes.last("time_s"), trips.fixes.lengths)
        assert sorted(zip(*ends, trips.trips.trip_id, trips.trips.arrived, strict=True)) == sorted(
            (*map(seconds, (t["start"], t["end"])), t["fixes"], t["trip_id"], t["arrived"])
            for t in fleet.items("/v1/trajectories")
        )

    def seconds(text):
        return pd.Timestamp(text).timestamp()

    frame, rng = days_with_trip_ids(seed), np.random.default_rng(seed)
    fleet.result(fleet.patch("/v1/settings", json={"cutting": {"split_trip_ids": split}}))
    part = np.searchsorted(np.sort(rng.choice(len(frame), 5)), frame.index)
    uploads = {k: fleet.upload(frame[part == k]) for k in rng.permutation(np.unique(part))}
    assert_as_one_file(frame)
    fleet.result(fleet.delete(f"/v1/uploads/{uploads[2]['upload_id']}"))
    assert_as_one_file(frame[part != 2])
    split = not split
    fleet.result(fleet.patch("/v1/settings", json={"cutting": {"split_trip_ids": split}}))
    assert_as_one_file(frame[part != 2])


def test_a_trip_id_of_every_day_is_cut_only_around_the_new_day(fleet):
    drive, day = itinerary((300, 12), trip_id="1"), pd.Timedelta(days=1)
    fleet.upload(pd.concat(drive.assign(time=drive.time + k * day) for k in (-2, -1, 1)))
    own = fix_batches.c.upload_id == fleet.upload(drive)["upload_id"]
    with transaction() as db:
        ((window, _),) = windows.covering(db, fleet.fleet_id, own)
        assert batches.near(db, fleet.fleet_id, CutParams(), [window])[0].fixes.rows == len(drive)


def test_two_ids_of_one_track_are_offered_for_merging(fleet):
    behind = TWO_TRIPS.assign(vehicle_id="convoy", lon=TWO_TRIPS.lon - 1e-4)
    assert fleet.upload(pd.concat([TWO_TRIPS, behind]))["same_vehicles"] == []
    export = TWO_TRIPS[30:].assign(vehicle_id="17", lon=TWO_TRIPS.lon.round(5))
    preview = fleet.upload(export, dry_run=True)
    assert preview["local_timezone"] == "Europe/Berlin"
    (offer,) = fleet.upload(export)["same_vehicles"]
    assert (offer["vehicle_id"], offer["other_id"]) == ("van", "17")
    assert preview["same_vehicles"] == [offer]
    fleet.result(fleet.post("/v1/vehicles/van/merge", json={"other_id": "17"}))
    assert len(fleet.items("/v1/trajectories")) == 4
    assert fleet.upload(export)["same_vehicles"] == []


def test_driving_too_sparse_for_trips_is_not_called_parked(fleet):
    frame = itinerary((7 * 3600, 15), interval_s=3600)
    assert "half an hour apart" in fleet.upload(frame)["missing"][0]["remedy"]
    assert [stop["kind"] for stop in fleet.items("/v1/stops")] == ["silent"]
    assert odograph.read_trajectories(frame).stops().kind.tolist() == ["silent"]


def test_a_bad_row_is_named_and_costs_nothing_else(fleet):
    frame = TWO_TRIPS.astype({"lat": object})
    frame.loc[10, "lat"], frame.loc[20, ["vehicle_id", "lat"]] = 95, ["=1+1", "north"]
    result = fleet.upload(pd.concat([frame, frame[:3]]))
    assert (result["rows"], result["accepted"], result["duplicates"]) == (664, 659, 3)
    assert sum(result["rejected"].values()) == 2
    assert 12 in [row["row"] for row in result["rejected_examples"]]
    download = fleet.get(result["rejected_url"]).text
    assert len(download.splitlines()) == 3
    assert "\"'=1+1" in download


def test_an_ambiguous_file_fails_and_is_retried_without_sending_it_again(fleet):
    local = TWO_TRIPS.assign(time=TWO_TRIPS.time.dt.strftime("%Y-%m-%d %H:%M:%S"))
    job = fleet.ended(fleet.post_file(local))
    assert (job["state"], job["error"]["code"]) == ("failed", "timezone_needed")
    retry = f"/v1/uploads/{job['upload_id']}/retry"
    assert fleet.result(fleet.post(retry, params={"timezone": "Europe/Berlin"}))["accepted"] == 661
    assert fleet.items("/v1/trajectories")[0]["start"] == "2024-05-14T06:00:00Z"
    assert fleet.post(retry).json()["code"] == "upload_already_read"


def test_a_retry_can_drop_an_option_that_was_wrong(fleet):
    job = fleet.ended(fleet.post_file(TWO_TRIPS, columns="lat=Breite", vehicle_type="van"))
    retry = f"/v1/uploads/{job['upload_id']}/retry"
    assert fleet.ended(fleet.post(retry))["state"] == "failed"
    assert fleet.result(fleet.post(retry, params={"forget": "columns"}))["accepted"] == 661
    assert fleet.json(f"/v1/uploads/{job['upload_id']}")["options"] == {"vehicle_type": "van"}


def test_a_dry_run_stores_nothing_and_says_what_would_happen(fleet):
    fleet.upload(TWO_TRIPS[:100])
    before = everything(fleet)
    preview = fleet.upload(TWO_TRIPS, dry_run=True)
    assert everything(fleet) == before
    assert (preview["median_interval_s"], preview["road_coverage"]) == (5, 0)
    assert preview["vehicles"][0]["days"] == 1
    can = {item["what"]: item["measurable"] for item in preview["measurable"]}
    assert (can["behaviour"], can["harsh_driving"]) == (True, False)
    real = fleet.result(fleet.post(f"/v1/uploads/{preview['upload_id']}/retry"))
    for name in ("rows", "accepted", "duplicates", "trajectories"):
        assert real[name] == preview[name]
    assert real["duplicates"] == 100


def test_a_trip_that_spans_two_files_keeps_its_id(fleet):
    fleet.upload(TWO_TRIPS[60:])
    first = fleet.items("/v1/trajectories")[0]
    fleet.upload(TWO_TRIPS[:60])
    whole, _ = fleet.items("/v1/trajectories")
    assert (whole["id"], whole["start"]) == (first["id"], "2024-05-14T08:00:00Z")


def test_deleting_an_upload_keeps_what_another_sent(fleet, service):
    first, second = fleet.upload(TWO_TRIPS[:400]), fleet.upload(TWO_TRIPS[100:])
    fleet.result(fleet.delete(f"/v1/uploads/{second['upload_id']}"))
    with new_fleet(service) as clean:
        clean.upload(TWO_TRIPS[:400])
        assert everything(fleet) == everything(clean)
    fleet.result(fleet.delete(f"/v1/uploads/{first['upload_id']}"))
    for name in ("trajectories", "stops", "uploads", "vehicles", "drivers"):
        assert fleet.items(f"/v1/{name}") == []


@pytest.mark.parametrize("seed", range(2))
def test_any_split_and_order_of_the_same_fixes_ends_the_same(fleet, service, seed):
    rng = np.random.default_rng(seed)
    frame = random_day(seed)
    by_time = frame.sort_values("time") if seed % 2 else frame.sample(frac=1, random_state=seed)
    cuts = [0, *np.sort(rng.choice(np.arange(1, len(frame)), 4, replace=False)), len(frame)]
    parts = [by_time[max(0, cuts[k] - 20) : cuts[k + 1]] for k in rng.permutation(5)]
    if seed % 3:
        assert sum(fleet.upload(part)["accepted"] for part in parts) == len(frame)
    else:
        for reply in [fleet.post_file(part) for part in parts]:
            fleet.result(reply)
    with new_fleet(service) as clean:
        clean.upload(frame)
        trips, stops = everything(clean)
    assert everything(fleet) == (trips, stops)

    library = odograph.read_trajectories(frame)
    assert sorted(library.trips.trip_id) == [trip["trip_id"] for trip, *_ in trips]
    assert [(s["kind"], pd.Timestamp(s["start"]), pd.Timestamp(s["end"])) for s in stops] == list(
        library.stops()[["kind", "start", "end"]].itertuples(index=False, name=None)
    )
