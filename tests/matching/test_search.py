"""The search against the naive one, and what turn restrictions and channels do to it."""

from types import SimpleNamespace

import numpy as np
import pytest

import odograph
from app.cli.sample import sample_roads
from odograph.geo import distances_m
from odograph.matching import MatchFlag, MatchParams, costs
from odograph.matching.observation import RADIUS_SDS
from odograph.simulation import simulate_drives
from tests.matching import naive
from tests.matching.drawing import along, flagged, position, roads_of, trip_of, ways_driven

PLAIN = MatchParams(
    **dict.fromkeys(("noise_m", "min_noise_m", "max_noise_m"), naive.NOISE_M),
    **dict.fromkeys(("persistence", "detour_share", "detour_mps", "long_detour_relief"), 0.0),
    **dict.fromkeys(("u_turn_cost", "leave_cost", "outlier_cost"), 500.0),
    detour_m=naive.DETOUR_M,
    speed_change_cost=0.0,
    key_interval_s=0.0,
    class_weights=(1.0,) * 11,
    beam=30.0,
    route_beam=30.0,
)


@pytest.mark.parametrize("seed", range(25))
def test_agrees_with_naive_viterbi(seed):
    rng = np.random.default_rng(seed)
    node = {
        (i, j): tuple(70 * np.array([i, j]) + rng.normal(0, 12, 2)) for i, j in np.ndindex(5, 5)
    }
    pairs = [(a, b) for a in node for b in ((a[0] + 1, a[1]), (a[0], a[1] + 1)) if b in node]
    segments = [(node[a], node[b]) for a, b in pairs]
    moves = np.eye(2, dtype=int)[rng.permutation([0, 1] * 4)]
    walk = [node[0, 0]] + [node[tuple(cell)] for cell in moves.cumsum(axis=0)]
    fixes = along(walk, rng.uniform(70, 140))[1:-1]
    fixes += rng.normal(0, 9, fixes.shape)

    matched = odograph.match(roads_of(*map(list, segments)), trip_of(fixes, 30), params=PLAIN)

    # Where two ways meet, a place is on both, so compare places rather than ways.
    expected = []
    for (a, b), fix in zip(naive.match(segments, fixes), fixes, strict=True):
        offset_m = next(naive.candidates([(a, b)], fix))[1]
        expected.append(a + np.subtract(b, a) * offset_m / np.hypot(*np.subtract(b, a)))
    lat, lon = position(*np.transpose(expected))
    assert distances_m(lat, lon, matched.fixes["lat"], matched.fixes["lon"]).max() < 0.1


# A ladder: ways 1, 2, 3 run east along the bottom, and 4, 5 north to the top rail 6, 7.
LADDER = [
    [(-300, 0), (0, 0)],
    [(0, 0), (50, 0), (100, 0)],
    [(100, 0), (400, 0)],
    [(0, 0), (30, 60), (0, 100)],
    [(100, 0), (100, 100)],
    [(0, 100), (100, 100)],
    [(100, 100), (100, 400)],
    [(0, -300), (0, 0)],
]
FROM_WEST, FROM_SOUTH = [(-200, 0), (100, 300)], [(0, -200), (100, 300)]


@pytest.mark.parametrize(
    ("rules", "places", "expected"),
    [
        ([], FROM_WEST, [1, 2, 5, 7]),
        ([(2, (100, 0), 5, "no")], FROM_WEST, [1, 4, 6, 7]),
        ([(2, (100, 0), 3, "only")], FROM_WEST, [1, 4, 6, 7]),
        ([(2, (100, 0), 2, "no")], FROM_WEST, [1, 2, 5, 7]),
        ([(1, [2], 5, "no")], FROM_WEST, [1, 4, 6, 7]),
        ([(1, [2], 3, "only")], FROM_WEST, [1, 2, 5, 7]),  # no legal route, so the likeliest
        ([(1, [2, 5], 7, "no")], FROM_WEST, [1, 4, 6, 7]),
        ([(1, [2], 3, "no"), (2, [5], 7, "no")], FROM_WEST, [1, 4, 6, 7]),
        ([(8, [2], 5, "no")], FROM_WEST, [1, 2, 5, 7]),
        ([(1, [2], 5, "no")], [(-200, 0), (300, 0)], [1, 2, 3]),
        ([(1, (0, 0), 4, "only")], FROM_WEST, [1, 4, 6, 7]),
        ([(8, (0, 0), 4, "no"), (1, [2], 5, "no")], FROM_SOUTH, [8, 2, 5, 7]),
    ],
)
def test_turn_restrictions(rules, places, expected):
    roads = roads_of(*LADDER, restrictions=rules)
    assert ways_driven(odograph.match(roads, trip_of(places, 60))) == expected


def test_a_forbidden_turn_that_was_plainly_driven_is_matched():
    roads = roads_of(*LADDER, restrictions=[(1, [2], 5, "no")])
    matched = odograph.match(roads, trip_of(along([(-200, 0), (100, 0), (100, 300)], 10)))
    assert ways_driven(matched) == [1, 2, 5, 7]
    assert set(matched.path["part"]) == {0}


@pytest.mark.parametrize(("heading_deg", "way"), [(90, 1), (270, -1), (0, 2), (180, -2)])
def test_heading_settles_a_lone_fix(heading_deg, way):
    roads = roads_of([(-100, 0), (100, 0)], [(0, -100), (0, 100)])
    trip = trip_of([(3, 3)], heading_deg=[heading_deg], speed_mps=[10])
    assert ways_driven(odograph.match(roads, trip)) == [way]


def test_stuck_heading_and_speed_do_no_harm():
    roads = roads_of([(0, 0), (3000, 0)], ([(3000, 12), (0, 12)], {"oneway": "yes"}))
    places = along([(0, 4), (3000, 4)], 15)
    stuck = {"heading_deg": np.full(len(places), 270), "speed_mps": np.zeros(len(places))}
    matched = odograph.match(roads, trip_of(places, **stuck))
    assert matched.distance_m[0] == pytest.approx(3000, abs=70)
    assert np.mean(matched.fixes["way_id"] == 1) > 0.97


@pytest.mark.parametrize(("speed_mps", "way"), [(26, 2), (33, 3)])
def test_reported_speed_tells_a_longer_way_from_a_shorter(speed_mps, way):
    straight, bowed = [(0, 0), (100, -4), (200, -4)], [(0, 0), (50, 40), (100, 3), (200, 3)]
    roads = roads_of([(-100, 0), (0, 0)], straight, bowed)
    trip = trip_of([(-30, 0), (100, 0)], 5.0, speed_mps=[speed_mps] * 2)
    keen = MatchParams(odometry_cost=20.0)
    assert ways_driven(odograph.match(roads, trip, params=keen)) == [1, way]


def test_poor_accuracy_widens_the_search():
    roads, places = roads_of([(0, 0), (1000, 0)]), along([(0, 130), (1000, 130)], 100)
    assert odograph.match(roads, trip_of(places, 10)).matched_share[0] == 0
    vague = trip_of(places, 10, accuracy_m=np.full(len(places), 150))
    assert odograph.match(roads, vague).matched_share[0] == 1
    near = MatchParams(max_distance_m=100.0)
    assert odograph.match(roads, vague, params=near).matched_share[0] == 0


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("error", [(14, 0), (0, 22)], ids=["acceleration", "turn rate"])
def test_validity_filters(preset, error):
    places = along([(0, 0), (1000, 0)], 10)
    places[51] += error
    matched = odograph.match(roads_of([(0, 0), (1000, 0)]), trip_of(places), preset=preset)
    assert np.flatnonzero(flagged(matched.fixes, MatchFlag.OUTLIER)).tolist() == [51]
    np.testing.assert_allclose(np.diff(matched.fixes["distance_m"]), 10, atol=0.01)


@pytest.mark.parametrize("index", [0, -1])
def test_a_wild_first_or_last_fix_is_no_burst(index):
    places = along([(100, 0), (900, 0)], 10)
    places[index, 0] += 45 if index else -45
    matched = odograph.match(roads_of([(0, 0), (1000, 0)]), trip_of(places))
    np.testing.assert_allclose(np.diff(matched.fixes["distance_m"]), 10, atol=0.1)


def test_a_lasting_jump_is_spread_out():
    places = along([(0, 0), (2000, 0)], 10)
    places[100:, 0] += 60
    matched = odograph.match(roads_of([(0, 0), (3000, 0)]), trip_of(places))
    assert np.diff(matched.fixes["distance_m"]).max() < 12.1


def test_lost_fixes_are_flagged_and_move_no_others():
    x = np.r_[0:1500:150, 3000:4500:150]
    matched = odograph.match(roads_of([(0, 0), (5000, 0)]), trip_of(np.c_[x, 0 * x], 15))
    np.testing.assert_allclose(matched.fixes["distance_m"], x, atol=0.01)
    assert np.flatnonzero(flagged(matched.fixes, MatchFlag.OUTLIER)).tolist() == [10]


def test_a_forbidden_left_turn_goes_round_the_block_given_the_time():
    block = [(0, 0), (100, 0), (100, -100), (0, -100), (0, 0)]
    lines = [(-300, 0), (0, 0)], (block, {"oneway": "yes"}), [(0, 0), (0, 300)]
    roads = roads_of(*lines, restrictions=[(1, (0, 0), 3, "no")])
    places = [(-150, 0), (0, 150)]
    assert ways_driven(odograph.match(roads, trip_of(places, 60))) == [1, 2, 3]
    assert ways_driven(odograph.match(roads, trip_of(places, 15))) == [1, 3]


def test_a_fix_beyond_reach_would_have_cost_more_than_the_slack():
    """The search leaves such an edge unprojected, so `reach_of` must never fall short."""
    step = SimpleNamespace(weight=1.0, noise_m=1.0, radius_m=RADIUS_SDS, persistence=0.0)
    edge, source = SimpleNamespace(flags=0), SimpleNamespace(side_m=0.0)
    for slack in np.linspace(0, 30, 301):
        sds = costs.reach_of.py_func(step, None, edge, source, slack)
        assert sds == RADIUS_SDS or costs.surprise.py_func(sds**2) >= slack


def test_the_narrow_search_of_sparse_fixes_finds_the_wide_one_s_routes():
    town = odograph.read_roads(sample_roads())
    trips = simulate_drives(town, 30, interval_s=30, distance_m=1200).trajectories
    wide = MatchParams(route_beam=10, sparse_beam_share=1, minor_road_doubt=0)
    found, expected = (odograph.match(town, trips, params=p).fixes for p in (None, wide))
    assert np.mean(found["way_id"] == expected["way_id"]) > 0.98


def test_a_long_way_round_beats_a_near_road_that_explains_the_fix_badly():
    """The hairpin adds 920 m, which is cheap in the end but dear while it is being searched."""
    hairpin = [(0, 0), (300, 0), (300, 460), (340, 460), (340, 0)]
    lines = [(-1500, 0), (0, 0)], hairpin[:2], hairpin[1:], [(340, 0), (700, 0)]
    roads = roads_of(*lines, [(0, 0), (100, -55), (700, -55)])
    trip = trip_of([(-1300, 0), (-700, 0), (-100, 0), (600, 0)], 60)
    assert ways_driven(odograph.match(roads, trip)) == [1, 2, 3, 4]
