"""Google Timeline, in each of its forms: a drive with a point a minute."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from odograph import read_trajectories
from tests.reading.samples import read, zipped

TIME_S = 1715688000 + 60 * np.arange(6)
TIMES = [pd.Timestamp(t, unit="s", tz="Europe/Berlin").isoformat() for t in TIME_S]
LATS = (52.5 + 0.008 * np.arange(6)).round(3).tolist()
SPAN = {"startTime": TIMES[0], "endTime": TIMES[-1]}
VISIT = SPAN | {"visit": {"topCandidate": {"placeLocation": "geo:1.5,2.5"}}}
PATH = [{"point": f"{lat}°, 13.4°", "time": t} for t, lat in zip(TIMES, LATS, strict=True)]
E7 = [{"latE7": round(lat * 1e7), "lngE7": 134_000_000} for lat in LATS]
LONG_E7 = [{"latitudeE7": p["latE7"], "longitudeE7": p["lngE7"]} for p in E7]


def month(kind="IN_PASSENGER_VEHICLE"):
    segment = {
        "startLocation": LONG_E7[0],
        "endLocation": LONG_E7[-1],
        "duration": {"startTimestamp": TIMES[0], "endTimestampMs": f"{TIME_S[-1]}000"},
        "activityType": kind,
        "waypointPath": {"waypoints": E7},
        "simplifiedRawPath": {"points": [E7[k] | {"timestamp": TIMES[k]} for k in range(1, 5)]},
    }
    visit = {"placeVisit": {"otherCandidateLocations": LONG_E7}}
    return {"timelineObjects": [visit, {"activitySegment": segment}]}


FORMS = {
    "android": {
        "semanticSegments": [VISIT, SPAN | {"timelinePath": PATH[:2]}],
        "rawSignals": [
            {"wifiScan": {}},
            *({"position": {"LatLng": p["point"], "timestamp": p["time"]}} for p in PATH[2:]),
        ],
        "userLocationProfile": {"frequentPlaces": [{"placeLocation": "1.5°, 2.5°"}]},
    },
    "ios": [
        VISIT,
        SPAN
        | {
            "timelinePath": [
                {"point": f"geo:{lat},13.4", "durationMinutesOffsetFromStartTime": str(k)}
                for k, lat in enumerate(LATS)
            ]
        },
    ],
    "month": month(),
    "records": {
        "locations": [
            point | {"timestamp": time, "deviceTag": 5, "inferredLocation": LONG_E7[:1]}
            for point, time in zip(LONG_E7, TIMES, strict=True)
        ]
    },
    "old records": {
        "locations": [{"timestampMs": f"{t}000"} | p for t, p in zip(TIME_S, LONG_E7, strict=True)]
    },
    "edits": {
        "timelineEdits": [
            {"deviceId": "5", "rawSignal": {"signal": {"position": {"point": p, "timestamp": t}}}}
            for p, t in zip(E7, TIMES, strict=True)
        ]
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_drive(form):
    fixes, rejected, _ = read(json.dumps(FORMS[form], indent=2, ensure_ascii=False))
    found = fixes.sort_values("time_s")[["time_s", "lat", "lon"]]
    np.testing.assert_allclose(found, np.c_[TIME_S, LATS, [13.4] * 6], rtol=0, atol=1e-9)
    assert (set(fixes.vehicle_id), len(rejected)) == ({"drive"}, 0)


@pytest.mark.parametrize(("kind", "driven"), [("IN_TRAIN", 0), ("walking", 0), ("MOTORCYCLING", 1)])
def test_other_ways_to_travel_are_not_driving(kind, driven):
    activity = SPAN | {"activity": {"topCandidate": {"type": kind}}}
    for body in (month(kind), {"semanticSegments": [SPAN | {"timelinePath": PATH}, activity]}):
        assert list(read(json.dumps(body))[1].reason) == ["not_driving"] * (0 if driven else 6)


@pytest.mark.parametrize(
    ("last", "driven"),
    [
        ({"ON_FOOT": 92, "WALKING": 92}, 3),
        ({"IN_VEHICLE": 90, "IN_RAIL_VEHICLE": 80, "IN_ROAD_VEHICLE": 10}, 3),
        ({"IN_VEHICLE": 90, "IN_ROAD_VEHICLE": 90, "IN_RAIL_VEHICLE": 10}, 6),
        ({"STILL": 100}, 6),
        ({"ON_BICYCLE": 35, "IN_VEHICLE": 30}, 6),
    ],
)
def test_a_record_is_driving_unless_the_phones_nearest_sure_guess_says_otherwise(last, driven):
    points = [dict(point) for point in FORMS["records"]["locations"]]
    for k, guess in ((0, {"IN_VEHICLE": 80}), (5, last)):
        kinds = [{"type": kind, "confidence": percent} for kind, percent in guess.items()]
        points[k]["activity"] = [{"timestamp": TIMES[k], "activity": kinds}]
    next_hour = LONG_E7[0] | {"timestampMs": f"{TIME_S[0] + 3600}000", "deviceTag": 5}
    fixes, rejected, _ = read(json.dumps({"locations": [*points, next_hour]}))
    assert sorted(fixes.time_s) == [*TIME_S[:driven], TIME_S[0] + 3600]
    assert list(rejected.reason) == ["not_driving"] * (6 - driven)


def test_a_drive_runs_from_door_to_door_and_not_on_into_a_train_ride():
    def activity(first, last, kind):
        ends = {"start": {"latLng": PATH[first]["point"]}, "end": f"geo:{LATS[last]},13.4"}
        span = {"startTime": TIMES[first], "endTime": TIMES[last]}
        return span | {"activity": ends | {"topCandidate": {"type": kind}}}

    legs = [(0, 2, "IN_PASSENGER_VEHICLE"), (2, 3, "IN_TRAIN"), (3, 5, "in passenger vehicle")]
    segments = [SPAN | {"timelinePath": [PATH[1], PATH[4]]}, *(activity(*leg) for leg in legs)]
    trips = read_trajectories(io.BytesIO(json.dumps({"semanticSegments": segments}).encode()))
    np.testing.assert_allclose(trips.fixes["lat"], LATS)
    assert list(trips.fixes.lengths) == [3, 3]


def test_a_western_longitude_that_overflowed():
    fixes = [fix | {"longitudeE7": 2**32 - 837_000_000} for fix in FORMS["records"]["locations"]]
    assert set(read(json.dumps({"locations": fixes}))[0].lon) == {-83.7}


def test_the_files_of_one_takeout_are_one_vehicle():
    files = {"2024/2024_MAY.json": month(), "Records.json": FORMS["records"]}
    fixes = read(zipped({f"Takeout/{name}": json.dumps(body) for name, body in files.items()}))[0]
    assert set(fixes.vehicle_id) == {"Timeline"}


def test_a_tablet_left_at_home_is_not_the_phone():
    phone = FORMS["records"]["locations"]
    tablet = [fix | {"latitudeE7": 523_000_000, "deviceTag": 6} for fix in phone]
    assert set(read(json.dumps({"locations": phone + tablet}))[0].vehicle_id) == {"5", "6"}
