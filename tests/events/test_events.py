from itertools import groupby

import numpy as np
import pytest

from odograph.errors import InputError
from odograph.events import Correction, Dismissal, EventParams, Review, VehicleRules, find_events
from odograph.events.detection import examine
from odograph.events.motion import Runs
from odograph.matching.matched import Matched, MatchFlag, as_matched
from odograph.slicing import slices
from odograph.trajectories import Trajectories
from tests.events.drives import limited, profile, roadless
from tests.slicing.drives import START_S, drifting_noise, drive, on_road

SPELL = [(0, 48), (120, 48), (130, 70), (310, 70), (320, 48), (480, 48)]
STOP = [(0, 72), (40, 72), (44, 0), (60, 0)]  # 5 m/s²


def kinds(source, *options, **named):
    return find_events(source, *options, **named).frame()["kind"].tolist()


@pytest.mark.parametrize("device", [True, False])
@pytest.mark.parametrize("every", [1, 5, 15, 30, 60])
def test_a_spell_over_the_limit_is_one_event_at_any_rate(every, device):
    (event,) = find_events(limited(SPELL, 50, every, device)).frame().itertuples()
    assert (event.kind, event.limit_source, event.way_id) == ("speeding", "posted", 1)
    assert event.duration_s == pytest.approx(195, abs=max(every, 8))
    assert 3.6 * event.excess_mps == pytest.approx(20, abs=0.1)
    assert event.severity == pytest.approx(14.5, rel=0.06)


def test_brief_or_tolerated_excess_is_no_event():
    assert kinds(limited([(0, 54), (300, 54)])) == []
    assert kinds(limited([(0, 109), (300, 109)], 100)) == []
    brief = limited([(0, 50), (60, 50), (64, 60), (66, 60), (70, 50), (120, 50)])
    assert kinds(brief) == []
    assert kinds(brief, EventParams(car=VehicleRules(min_speeding_s=4))) == ["speeding"]


@pytest.mark.parametrize(("every", "device"), [(1, True), (1, False), (15, False), (60, True)])
def test_slowing_down_in_time_for_a_lower_limit_is_no_event(every, device):
    points = [(0, 100), (100, 100), (110, 50), (400, 50)]
    corners = (0, 0), (0, profile(*points)[1][110]), (0, 1e5)
    assert kinds(limited(points, [100, 50, 50], every, device, corners=corners)) == []


@pytest.mark.parametrize("seed", range(8))
def test_speeding_matches_a_plain_scan(seed):
    rng = np.random.default_rng(seed)
    points = list(zip(range(0, 900, 20), rng.uniform(25, 85, 45), strict=True))
    corner_m = np.append(0, np.append(np.sort(rng.uniform(0, 12_000, 12)), 1e5))
    limit_kmh = rng.choice([30, 50, 70, np.nan, np.inf], len(corner_m))
    time_s, along_m, speed_mps = profile(*points)

    def state(k):
        under = limit_kmh[:-1][(corner_m[:-1] < along_m[k]) & (corner_m[1:] > along_m[k - 1])]
        limit = np.max(under)
        return (1.8 * (speed_mps[k] + speed_mps[k - 1]) - limit) / max(5, 0.1 * min(limit, 999))

    expected = []
    for over, steps in groupby(range(1, len(time_s)), lambda k: state(k) > 0.5):
        steps = list(steps)
        if over and sum(state(k) > 1 for k in steps) >= 10:
            expected.append((steps[0] - 1, steps[-1]))
    table = find_events(limited(points, limit_kmh, corners=[(0, y) for y in corner_m])).table
    found = zip(table["start_s"] - START_S, table["end_s"] - START_S, strict=True)
    assert list(found) == expected


@pytest.mark.parametrize("seed", range(4))
def test_manoeuvres_peak_at_the_steepest_two_seconds(seed):
    kmh = np.random.default_rng(seed).uniform(20, 60, 12) + np.tile([0, 55], 6)
    points = [(30 * k + wait, speed) for k, speed in enumerate(kmh) for wait in (0, 18)]
    table = examine(as_matched(roadless(points))).manoeuvres
    assert table["acceleration_mps2"] == pytest.approx(abs(np.diff(kmh)) / 3.6 / 12, rel=1e-3)


def test_runs_match_groupby():
    rng = np.random.default_rng(0)
    holds, strength = rng.random(200) < 0.6, rng.integers(4, size=200).astype(float)
    groups = [list(rows) for held, rows in groupby(range(200), holds.__getitem__) if held]
    runs = Runs.of(holds, strength)
    assert runs.peak.tolist() == [max(rows, key=strength.__getitem__) for rows in groups]
    assert runs.reduce(np.add, strength).tolist() == [strength[rows].sum() for rows in groups]


def test_a_cap_applies_by_class_and_without_roads():
    trip = roadless([(0, 40), (200, 40), (260, 95), (460, 95)], every=30)
    params = EventParams("van", van=VehicleRules(cap_kmh=80))
    events = find_events(trip, params)
    assert events.frame()["limit_source"].tolist() == ["vehicle_cap"]
    # At 40 km/h a cap of 80 shows nothing: the street's limit may be 30.
    assert events.measured_m[0, 0] == pytest.approx(5700, abs=500)
    assert kinds(Trajectories(trip.trips.assign(vehicle_type="car"), trip.fixes), params) == []
    assert kinds(limited([(0, 95), (99, 95)], 120), params) == ["speeding"]


@pytest.mark.parametrize("device", [True, False])
def test_harsh_braking_and_acceleration(device):
    (event,) = find_events(roadless(STOP, device=device)).frame().itertuples()
    assert event.kind == "harsh_braking"
    assert event.acceleration_mps2 == pytest.approx(5, abs=0.01 if device else 1.3)
    start = [(0, 10), (20, 10), (25, 82), (60, 82)]
    assert kinds(roadless(start, device=device)) == ["harsh_acceleration"]
    assert kinds(roadless([(0, 72), (40, 72), (48, 0), (60, 0)], device=device)) == []


def test_heavy_vehicles_have_lower_thresholds():
    firm = roadless([(0, 70), (40, 70), (46, 0), (60, 0)])
    assert (kinds(firm), kinds(firm, EventParams("bus"))) == ([], ["harsh_braking"])


@pytest.mark.parametrize(("speed_mps", "expected"), [(17.0, ["harsh_cornering"]), (12.0, [])])
def test_a_bend_taken_too_fast(speed_mps, expected):
    along_m, radius_m = speed_mps * np.arange(-30.0, 40), 50
    angle = np.clip(along_m / radius_m, 0, np.pi / 2)
    north = radius_m * np.sin(angle) + np.minimum(along_m, 0)
    east = radius_m * (1 - np.cos(angle)) + np.maximum(along_m - radius_m * np.pi / 2, 0)
    assert kinds(drive(np.arange(70), north, east, speed_mps=speed_mps)) == expected


def test_what_sparse_fixes_cannot_show_is_unmeasured():
    events = find_events(limited([(0, 130), (900, 130)], 130, every=60))
    assert events.measured_m[0] == pytest.approx([32_500, 0, 0, 0])


@pytest.mark.parametrize("device", [True, False])
@pytest.mark.parametrize("fault", ["spike", "shift", "sideways", "frozen", "noise", "dropout"])
def test_bad_gps_is_never_an_event(fault, device):
    rng, time_s = np.random.default_rng(1), np.arange(300.0)
    north, east, speed_mps = 13.5 * time_s, np.zeros(300), np.full(300, 13.5)
    if fault == "spike":
        north[100::40] += 45
    elif fault == "shift":
        north[100:] += 120
    elif fault == "sideways":
        east[100:150] += 25
    elif fault == "frozen":
        north[100:106] = north[100]
    elif fault == "noise":
        north, east = north + rng.normal(0, 4, 300), drifting_noise(rng, 300, 12)
    else:
        speed_mps[100:103] = 0
    trip = drive(time_s, north, east, **({"speed_mps": speed_mps} if device else {}))
    assert kinds(trip, EventParams(car=VehicleRules(cap_kmh=50))) == []


def test_one_late_timestamp_or_a_ferry_is_no_speeding():
    time_s = 15.0 * np.arange(20)
    along_m = 13.5 * time_s
    along_m[10] += 90
    assert kinds(on_road(time_s, along_m, limit_mps=50 / 3.6)) == []
    ferry = find_events(limited(SPELL, flags=MatchFlag.FERRY))
    assert (len(ferry), ferry.measured_m.sum()) == (0, 0)


def test_fractions_of_a_second_make_no_event():
    time_s = np.arange(0, 60, 0.2)
    assert kinds(drive(time_s, np.round(14 * time_s, 1), origin=(-16.8, 179.9999))) == []


def test_decisions_go_by_vehicle_kind_time_way_and_direction():
    def dismissed(*decision):
        review = Review([Dismissal(*decision)])
        return find_events(limited(SPELL), review=review).frame()["dismissed"].item()

    assert dismissed("vehicle", "speeding", START_S + 130, START_S + 300)
    assert dismissed("vehicle", "speeding", START_S + 200, START_S + 215)  # it has grown since
    assert not dismissed("vehicle", "speeding", START_S + 320, START_S + 400)
    assert not dismissed("vehicle", "harsh_braking", START_S, START_S + 400)
    assert not dismissed("another", "speeding", START_S, START_S + 400)

    def limits(*corrections):
        found = find_events(limited(SPELL), review=Review(corrections=corrections)).frame()
        return list(zip(found["limit_mps"], found["limit_source"], strict=True))

    assert limits(Correction(1, False, 16.0)) == [(16, "corrected")]
    assert limits(Correction(1, False, 16.0), Correction(1, False, 20.0)) == []
    assert limits(Correction(1, True, 20.0))[0][1] == "posted"


def test_events_do_not_depend_on_the_batch():
    one_fix = drive([0], [0])
    trips = [roadless(STOP), one_fix, roadless(STOP, device=False), roadless(SPELL, 30), one_fix]
    params = EventParams(car=VehicleRules(cap_kmh=50))
    together = find_events(Matched.concat(list(map(as_matched, trips))), params)
    for k, trip in enumerate(trips):
        alone, own = find_events(trip, params), together.table.take([k])
        assert own["severity"] == pytest.approx(alone.table["severity"])
        assert together.measured_m[k] == pytest.approx(alone.measured_m[0])
    assert find_events(one_fix.take([])).frame().empty


@pytest.mark.parametrize(
    "rule", [{"cap_kmh": 0}, {"tolerance_kmh": np.nan}, {"tolerance_share": 10}]
)
def test_bad_rules_are_refused(rule):
    with pytest.raises(InputError):
        VehicleRules(**rule)


def test_a_device_that_reads_high_accuses_nobody():
    """Miles an hour, read as knots."""
    time_s, along_m, speed_mps = profile((0, 50), (600, 50))
    for every in (1, 3, 10, 15, 30):
        rows, high_mps = slice(None, None, every), 1.151 * speed_mps
        trip = on_road(time_s[rows], along_m[rows], limit_mps=50 / 3.6, speed_mps=high_mps[rows])
        assert kinds(trip) == []
        assert not slices(trip).frame()["speeding"].any()
    assert kinds(limited([(0, 57.5), (600, 57.5)])) == ["speeding"]


@pytest.mark.parametrize("held", [1, 2])
def test_a_stale_reading_makes_no_harsh_start(held):
    time_s, along_m, speed_mps = (c[::3] for c in profile((0, 0), (30, 0), (39, 68), (90, 68)))
    stale_mps = np.where(np.arange(len(time_s)) <= 10 + held, 0, speed_mps)
    assert kinds(drive(time_s, along_m, speed_mps=stale_mps)) == []
    assert kinds(roadless([(0, 0), (30, 0), (36, 80), (90, 80)], 3)) == ["harsh_acceleration"]


@pytest.mark.parametrize("device", [True, False])
def test_a_zigzag_at_speed_is_no_corner(device):
    heading = np.radians([0] * 10 + [60, 35, 40] + [0] * 10)
    north, east = (np.cumsum(84 * part(heading)) for part in (np.cos, np.sin))
    channels = {"speed_mps": 26.0} if device else {}
    assert kinds(drive(3.0 * np.arange(23), north, east, **channels)) == []


@pytest.mark.parametrize("every", [15, 30])
def test_a_displaced_fix_and_the_way_back_are_no_speeding(every):
    time_s = every * np.arange(12.0)
    aside_m = 40.0 * every * (np.arange(12) == 6)
    capped = EventParams(car=VehicleRules(cap_kmh=90))
    assert kinds(drive(time_s, 5 * time_s, aside_m), capped) == []
    onward_m = 35.0 * every * np.clip(np.arange(12) - 5, 0, 2)
    assert kinds(drive(time_s, 5 * time_s + onward_m), capped) == ["speeding"]
