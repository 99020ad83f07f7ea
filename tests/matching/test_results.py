"""What `match` promises of any input, and how right it is on simulated drives."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import isotonic_regression

import odograph
from odograph.matching import Matched, MatchFlag, MatchParams, as_matched
from odograph.off_road import make_monotone
from odograph.packing import pack, unpack
from odograph.packing.edges import LAYOUT, against_path, along_path
from odograph.roads.graph import Roads
from odograph.simulation import Noise, grid_ways, simulate_drives
from odograph.trajectories import Trajectories
from tests.matching.drawing import (
    along,
    assert_consistent,
    flagged,
    position,
    roads_of,
    trip_of,
)


@pytest.fixture(scope="module")
def town():
    return Roads.build(grid_ways(12))


def positions_only(trips):
    return Trajectories(trips.trips, trips.fixes.select(["time_s", "lat", "lon"]))


def assert_same(a, b):
    for name in ("fixes", "path", "edges"):
        left, right = getattr(a, name), getattr(b, name)
        assert np.array_equal(left.offsets, right.offsets)
        assert left.columns.keys() == right.columns.keys()
        for column in left.columns:
            np.testing.assert_array_equal(left[column], right[column], strict=True)


@pytest.mark.parametrize(
    ("interval_s", "noise_m"), [(0.1, 4), (1, 1), (1, 4), (1, 15), (15, 4), (15, 15), (60, 4)]
)
def test_one_default_suits_every_rate_and_noise(town, interval_s, noise_m):
    drives = simulate_drives(town, 12, interval_s=interval_s, distance_m=1200, noise=Noise(noise_m))
    matched = odograph.match(town, positions_only(drives.trajectories))
    assert_consistent(matched)
    assert matched.matched_share.mean() > 0.99
    assert np.mean(matched.fixes["way_id"] == drives.truth["way_id"]) > 0.95 - noise_m / 100
    assert np.median(np.abs(matched.distance_m / drives.truth.last("distance_m") - 1)) < 0.03
    assert not flagged(matched.fixes, MatchFlag.WRONG_WAY).any()


@pytest.mark.parametrize("interval_s", [1, 15])
def test_confidence_is_a_probability(town, interval_s):
    drives = simulate_drives(town, 60, interval_s=interval_s, distance_m=1200, noise=Noise(8))
    fixes = odograph.match(town, positions_only(drives.trajectories)).fixes
    right = fixes["way_id"] == drives.truth["way_id"]
    for low, high in ((0, 0.75), (0.75, 0.95), (0.95, 1)):
        within = (fixes["confidence"] > low) & (fixes["confidence"] <= high)
        assert right[within].mean() == pytest.approx(fixes["confidence"][within].mean(), abs=0.12)


def test_confidence_is_even_between_twin_roads():
    trip = trip_of(along([(0, 0), (1000, 0)], 10))
    twins = roads_of([(0, 3), (1000, 3)], [(0, -3), (1000, -3)])
    assert odograph.match(twins, trip).fixes["confidence"][10:-10].max() < 0.6
    assert odograph.match(roads_of([(0, 3), (1000, 3)]), trip).fixes["confidence"].min() > 0.99


def test_a_trip_is_matched_alike_in_any_batch(town):
    trips = simulate_drives(town, 120, distance_m=1500).trajectories  # more than one block
    whole = odograph.match(town, trips)
    assert_same(odograph.match(town, trips, threads=3), whole)
    order = np.random.default_rng(0).permutation(len(trips))[:9]
    singly = Matched.concat([odograph.match(town, trips.take([trip])) for trip in order])
    assert_same(singly, whole.take(order))


@pytest.mark.parametrize("seed", range(30))
def test_any_fixes_give_a_consistent_result(town, seed):
    rng = np.random.default_rng(seed)
    count, nodes = rng.integers(1, 300), town.ways.nodes
    steps = rng.standard_t(2, (2, count)) * rng.choice([1e-6, 1e-4, 1e-3])
    steps *= rng.random(count) > 0.2
    lat, lon = steps.cumsum(axis=1) + np.array([[nodes["lat"].mean()], [nodes["lon"].mean()]])
    time_s = (0.01 + rng.lognormal(rng.uniform(-2, 4), 1.5, count)).cumsum()
    names = rng.choice(["speed_mps", "heading_deg", "accuracy_m"], rng.integers(3))
    channels = {name: rng.choice([0, 3, 20, 359, np.nan], count) for name in names}
    trip = Trajectories.from_arrays(time_s, lat, lon, **channels)
    matched = odograph.match(town, trip, preset=rng.choice(["default", "paper"]))
    assert_consistent(matched)
    assert_edges_survive_packing(Matched.concat([matched, as_matched(trip), matched]))


def assert_edges_survive_packing(matched):
    """Gives the bytes that an edge takes."""
    blobs = pack(against_path(matched.edges, matched.path), LAYOUT)
    restored = along_path(unpack(blobs, LAYOUT), matched.path)
    assert_same(replace(matched, edges=restored), matched)
    return sum(map(len, blobs)) / max(matched.edges.rows, 1)


def test_edges_take_few_bytes_beside_their_path(town):
    trips = simulate_drives(town, 12, interval_s=15, distance_m=3000).trajectories
    assert assert_edges_survive_packing(odograph.match(town, trips)) < 10


def test_a_trip_larger_than_the_workspace():
    line = [(x, 0) for x in range(0, 200_001, 4)]
    for step_m, interval_s in ((5, 0.2), (4000, 120)):
        matched = odograph.match(roads_of(line), trip_of(along(line, step_m), interval_s))
        assert matched.distance_m[0] == pytest.approx(200_000, rel=1e-4)
        assert (matched.path.rows, matched.edges.rows) == (len(line), 1)


def test_no_trips_and_one_fix(town):
    nothing = odograph.match(town, trip_of([(0, 0)]).take([]))
    assert len(nothing) == len(nothing.routes()) == len(nothing.frame()) == 0
    lone = odograph.match(roads_of([(0, 0), (100, 0)]), trip_of([(40, 6)]))
    assert_consistent(lone)
    assert lone.fixes["offset_m"][0] == pytest.approx(40, abs=0.01)
    assert lone.fixes["road_distance_m"][0] == pytest.approx(6, abs=0.01)


def test_routes_and_edges_begin_and_end_with_the_vehicle():
    roads = roads_of([(0, 0), (100, 0), (300, 0)], [(100, 0), (100, 50)])
    matched = odograph.match(roads, trip_of([(250, 2), (150, 2), (50, 2)], [0, 10, 30]))
    routes, edges = matched.routes(), matched.edge_frame()
    assert list(routes)[-4:] == ["part", "seq", "lat", "lon"]
    np.testing.assert_allclose(routes["lon"], position([250, 100, 50], 0)[1], 0, 1e-7)
    np.testing.assert_allclose(matched.fixes["offset_m"], [250, 150, 50], 1e-4)
    np.testing.assert_allclose(edges[["length_m", "speed_mps"]], [[150, 7.5], [50, 5]], 1e-4)
    assert edges["entry"].diff().dt.total_seconds()[1] == pytest.approx(20, abs=0.01)


def test_parts_run_on_across_the_pieces_of_a_trip_id():
    piece = trip_of([(250, 2), (150, 2), (50, 2)], [0, 10, 30])
    trips = Trajectories.concat([piece] * 3)
    trips.trips["trip_id"] = ["a", "b", "a"]
    matched = odograph.match(roads_of([(0, 0), (300, 0)]), trips)
    for frame in (matched.routes(), matched.edge_frame()):
        assert frame.groupby("trajectory").part.max().tolist() == [0, 0, 1]


def test_limits_follow_direction_vehicle_and_clock():
    tags = {
        "maxspeed:forward": "100",
        "maxspeed:backward": "80",
        "maxspeed:hgv": "60",
        "maxspeed:conditional": "30 @ (22:00-06:00)",
    }
    roads, east = roads_of(([(0, 0), (500, 0)], tags)), along([(0, 0), (500, 0)], 100)
    noon_s, night_s = np.arange(6) * 5.0 - 12 * 3600, np.arange(6) * 5.0
    trips = Trajectories.concat(
        [
            trip_of(east, noon_s),
            trip_of(east[::-1], noon_s),
            trip_of(east, noon_s, trips={"vehicle_type": "truck"}),
            trip_of(east, night_s),
        ]
    )
    matched = odograph.match(roads, trips)
    for table in (matched.fixes, matched.path, matched.edges):
        expected_kmh = np.repeat([100, 80, 60, 30], table.lengths)
        np.testing.assert_allclose(table["limit_mps"] * 3.6, expected_kmh, 1e-5)


@pytest.mark.parametrize("clock", ["", "; 30 @ (03:00-04:00)"])
def test_limits_for_rain_or_weight_hold_with_or_without_one_for_the_clock(clock):
    tags = {"maxspeed": "70", "maxspeed:conditional": f"80 @ wet; 40 @ (weight>3.5){clock}"}
    roads, east = roads_of(([(0, 0), (500, 0)], tags)), along([(0, 0), (500, 0)], 100)
    assert roads.has_schedule[0] == bool(clock)
    trips = [trip_of(east, 5.0, trips={"vehicle_type": kind}) for kind in ("car", "truck")]
    matched = odograph.match(roads, Trajectories.concat(trips))
    for table in (matched.fixes, matched.path, matched.edges):
        expected_kmh = np.repeat([80, 40], table.lengths)
        np.testing.assert_allclose(table["limit_mps"] * 3.6, expected_kmh, 1e-5)


@pytest.mark.parametrize("bends", [0, 1, 7])
def test_the_path_changes_its_limit_where_the_clock_does(bends):
    tags = {"maxspeed": "100", "maxspeed:conditional": "130 @ (19:00-06:00)"}
    road = [(x, 0) for x in np.linspace(-100, 6100, bends + 2)]
    roads, seven_pm_s = roads_of((road, tags)), -(4 * 3600 + 13 * 60 + 20)
    places, time_s = along([(0, 0), (6000, 0)], 250), seven_pm_s + 10.0 * np.arange(25)
    changes_m = (1000, 6000, 0, 4125)  # so the second trip is all before, and the third after
    trips = [trip_of(places, time_s - change_m / 25) for change_m in changes_m]
    matched = odograph.match(roads, Trajectories.concat(trips))
    assert_consistent(matched)
    for trip, change_m in enumerate(changes_m):
        path = matched.path.take([trip])
        slow = path["limit_mps"][:-1] < 30
        assert np.diff(path["distance_m"])[slow].sum() == pytest.approx(change_m, abs=1)
        assert not np.any(np.diff(slow.astype(int)) > 0)


@pytest.mark.parametrize("leap_m", [500, 1000])
def test_an_edge_that_the_fixes_leap_over_has_no_speed(leap_m):
    roads = roads_of(*([(x, 0), (x + 100, 0)] for x in range(0, 4000, 100)))
    east = 150.0 * np.arange(1, 18) + leap_m * (np.arange(17) > 8)
    edges = odograph.match(roads, trip_of(np.column_stack([east, 0 * east]), 15.0)).edges
    unknown = np.isnan(edges["speed_mps"])
    assert np.array_equal(unknown, flagged(edges, MatchFlag.OUTLIER))
    assert leap_m / 100 <= unknown.sum() <= leap_m / 100 + 3
    np.testing.assert_allclose(edges["speed_mps"][~unknown], 10, 0.05)


def test_far_from_every_road_is_the_same_as_having_none(town):
    trip = trip_of(along([(0, 0), (300, 0), (300, 200)], 3), origin=(-30.0, 100.0))
    assert_same(odograph.match(town, trip), as_matched(trip))
    assert as_matched(trip).distance_m[0] == pytest.approx(500, abs=5)


def test_without_roads_a_standstill_adds_no_distance():
    jitter = np.random.default_rng(0).normal(0, 1.5, (500, 2))
    assert as_matched(trip_of(jitter)).distance_m[0] < 10
    assert as_matched(trip_of(3 * jitter, speed_mps=np.zeros(500))).distance_m[0] < 30


@pytest.mark.parametrize("seed", range(10))
def test_make_monotone_is_isotonic_regression(seed):
    values = np.random.default_rng(seed).normal(0.1, 1, 60).cumsum()
    expected = np.r_[values[:5], isotonic_regression(values[5:50]).x, values[50:]]
    make_monotone(values, 5, 50, np.empty(60, np.int64))
    np.testing.assert_allclose(values, expected)


def test_saved_roads_match_alike(town, tmp_path):
    town.save(tmp_path / "town")
    trips = simulate_drives(town, 3).trajectories
    assert_same(odograph.match(Roads.load(tmp_path / "town"), trips), odograph.match(town, trips))


@pytest.mark.parametrize("origin", [(48.0, 11.0), (-16.8, 180.0), (85.0, -179.99)])
def test_roads_know_what_they_cover(origin):
    roads = roads_of([(-3000, -3000), (3000, 3000)], origin=origin)
    x, y = np.random.default_rng(0).uniform(-2000, 2000, (2, 3000))
    covered, away_m = roads.covers(*position(x, y, origin), 150), np.abs(x - y) / 2**0.5
    assert covered[away_m < 145].all()
    assert not covered[away_m > 400].any()
    assert roads.covers(*roads.footprint()).all()


def test_later_trips_may_need_far_more_rows_than_the_first():
    line = [(x, 0) for x in range(0, 20_001, 4)]
    roads = roads_of(line)
    standing, sparse = trip_of(np.zeros((9000, 2))), trip_of(along(line, 4000), 120)
    trips = [standing] * 3 + [sparse] * 20
    singly = Matched.concat([odograph.match(roads, trip) for trip in trips])
    assert_same(odograph.match(roads, Trajectories.concat(trips)), singly)


def test_the_wrong_kind_of_argument_is_named(town):
    trip = trip_of([(0, 0)])
    with pytest.raises(odograph.InputError, match="read_roads"):
        odograph.match("network.osm.pbf", trip)
    with pytest.raises(odograph.InputError, match="params or a preset"):
        odograph.match(town, trip, params=MatchParams(), preset="paper")


def test_weights_may_be_a_list(town):
    trips, weights = simulate_drives(town, 1).trajectories, list(MatchParams().class_weights)
    matched = odograph.match(town, trips, params=MatchParams(class_weights=weights))
    assert_same(matched, odograph.match(town, trips))


@pytest.mark.parametrize(
    "bad",
    [
        {"beam": 0},
        {"noise_m": np.nan},
        {"class_weights": (1, 2)},
        {"min_noise_m": 50},
        {"beam": "wide"},
        {"max_distance_m": 100000.0},
        {"turn_cost": 1e300},
        {"persistence": 1.1},
    ],
)
def test_bad_parameters_are_named(bad):
    with pytest.raises(odograph.InputError, match=next(iter(bad))):
        MatchParams(**bad)
