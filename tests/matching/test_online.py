from pathlib import Path

import numpy as np
import pytest

import odograph
from odograph.matching import MatchFlag, OnlineMatcher, OnlineState, join
from odograph.matching.batch import NO_VISITS, match_on
from odograph.roads.graph import Roads
from odograph.simulation import Noise, grid_ways, simulate_drives
from odograph.trajectories import Trajectories
from tests.matching.drawing import along, assert_consistent, flagged, roads_of, trip_of, ways_driven


@pytest.fixture(scope="module")
def town():
    return Roads.build(grid_ways(12))


def batches(trip, size):
    number = np.arange(trip.fixes.rows) // size
    return [Trajectories(trip.trips, trip.fixes.where(number == n)) for n in range(number[-1] + 1)]


def replay(roads, trip, size=1, stored=False, **options):
    matcher, pieces = OnlineMatcher(roads, **options), []
    for batch in batches(trip, size):
        pieces.append(matcher.push(batch))
        if stored:
            state = OnlineState.from_bytes(matcher.state.to_bytes())
            matcher = OnlineMatcher(roads, state, **options)
    return [*pieces, matcher.finish()]


@pytest.mark.parametrize(("interval_s", "size"), [(1, 1), (1, 7), (15, 1), (60, 1)])
def test_agrees_with_batch(town, interval_s, size):
    trips = simulate_drives(town, 6, interval_s=interval_s, distance_m=1200).trajectories
    same = []
    for number in range(len(trips)):
        trip = trips.take([number])
        live, whole = join(replay(town, trip, size)), odograph.match(town, trip)
        assert_consistent(live)
        assert np.array_equal(live.trajectories.fixes["time_s"], trip.fixes["time_s"])
        assert live.distance_m == pytest.approx(whole.distance_m, rel=0.02)
        same += (live.fixes["way_id"] == whole.fixes["way_id"]).tolist()
    assert np.mean(same) > 0.98


def test_edges_and_parts_carry_on():
    roads = roads_of([(0, 0), (500, 0), (1000, 0)], [(500, 0), (500, 300)], [(1600, 0), (2500, 0)])
    trip = trip_of(along([(10, 1), (2400, 1), (2000, 1)], 10))
    live, whole = join(replay(roads, trip)), odograph.match(roads, trip)
    assert_consistent(live)
    assert live.edges["part"].tolist() == whole.edges["part"].tolist() == [0, 0, 1, 1]
    assert live.edge_frame()["edge_id"].tolist() == whole.edge_frame()["edge_id"].tolist()
    # Where exactly it rejoins the road and turns depends on which fixes the search visits.
    for name, slack in {"length_m": 25, "entry_s": 2.5, "speed_mps": 0.5, "distance_m": 25}.items():
        np.testing.assert_allclose(live.edges[name], whole.edges[name], 0, slack)


def test_a_stored_state_changes_nothing(town):
    trip = simulate_drives(town, 1, interval_s=3, distance_m=800).trajectories
    kept, stored = (join(replay(town, trip, stored=flag)) for flag in (False, True))
    assert stored.frame().equals(kept.frame())
    assert stored.edge_frame().equals(kept.edge_frame())


@pytest.mark.parametrize("max_delay_s", [0, 10, 45])
def test_delay_is_bounded_where_roads_cannot_be_told_apart(max_delay_s):
    roads = roads_of([(0, 2), (3000, 2)], [(0, -2), (3000, -2)])
    trip = trip_of(np.r_[along([(0, 0), (1000, 0)], 10), [(1000, 0)] * 100])
    pieces = replay(roads, trip, max_delay_s=max_delay_s)
    settled = np.cumsum([0 if piece is None else piece.fixes.rows for piece in pieces])
    assert np.all(np.arange(trip.fixes.rows) - settled[:-1] <= max_delay_s)
    assert settled[-1] == trip.fixes.rows
    assert len(ways_driven(join(pieces))) == 1


def test_a_clear_road_settles_long_before_the_limit():
    pieces = replay(roads_of([(0, 0), (3000, 0)]), trip_of(along([(0, 0), (3000, 0)], 15)))
    assert max(piece.fixes.rows for piece in pieces if piece is not None) <= 15


def test_a_silence_is_inferred_live():
    x = np.r_[0:400:20, 2400:2800:20]
    live = join(replay(roads_of([(0, 0), (500, 0), (3000, 0)]), trip_of(np.c_[x, 0 * x], x / 20)))
    assert flagged(live.path, MatchFlag.INFERRED).any()


def test_peek_settles_nothing(town):
    first, second = batches(simulate_drives(town, 1, noise=Noise(8)).trajectories, 40)[:2]
    curious, plain = OnlineMatcher(town), OnlineMatcher(town)
    assert join([curious.push(first), curious.peek()]).fixes.rows == 40
    plain.push(first)
    assert curious.push(second).frame().equals(plain.push(second).frame())


def test_carries_on_after_the_roads_change(town):
    first, second = batches(simulate_drives(town, 1).trajectories, 60)[:2]
    before = OnlineMatcher(town)
    piece = before.push(first)
    after = OnlineMatcher(roads_of([(0, 0), (10, 0)]), before.state)
    live = join([piece, after.push(second), after.finish()])
    assert live.fixes.rows == 120
    assert set(live.fixes["way_id"][60:]) == {-1}


def test_refuses_what_it_cannot_follow(town):
    trips = simulate_drives(town, 2, interval_s=15).trajectories
    matcher = OnlineMatcher(town)
    assert matcher.finish() is None
    with pytest.raises(odograph.InputError, match="one trip"):
        matcher.push(trips)
    matcher.push(trips.take([0]))
    with pytest.raises(odograph.InputError, match="later"):
        matcher.push(trips.take([0]))
    with pytest.raises(odograph.InputError, match="one trip"):
        matcher.push(
            Trajectories(trips.trips[1:].assign(vehicle_id="other"), trips.fixes.take([1]))
        )
    with pytest.raises(odograph.InputError, match="read_trajectories"):
        matcher.push(trips.frame())
    with pytest.raises(odograph.InputError, match="read_roads"):
        OnlineMatcher("network.osm.pbf")
    with pytest.raises(odograph.InputError, match="nothing to join"):
        join([None, None])


def test_a_state_of_the_first_release_carries_on():
    """It had been pushed the first 60 of these fixes."""
    roads = roads_of([(0, 0), (1000, 0), (2000, 0)], [(1000, 0), (1000, 300)])
    trip = trip_of(along([(0, 1), (1500, 1)], 10))
    state = OnlineState.load(Path(__file__).with_name("format-1.state"))
    matcher = OnlineMatcher(roads, state)
    rest = Trajectories(trip.trips, trip.fixes.where(np.arange(trip.fixes.rows) >= 60))
    edges = join([matcher.push(rest), matcher.finish()]).edge_frame()
    assert edges["part"].tolist() == [0, 0]
    np.testing.assert_allclose(edges[["length_m", "speed_mps"]], [[1000, 10], [500, 10]], 0.01)


@pytest.mark.parametrize("max_delay_s", [0, 20])
def test_hasty_pieces_still_join_up(town, max_delay_s):
    noise = Noise(15, outlier_share=0.03)
    trips = simulate_drives(town, 5, interval_s=4, distance_m=900, noise=noise).trajectories
    for number in range(len(trips)):
        assert_consistent(join(replay(town, trips.take([number]), max_delay_s=max_delay_s)))


def test_goes_on_with_the_keys_and_the_noise_of_the_whole_trip(town):
    """A match that began afresh would visit other fixes, and so place some differently."""
    trip = simulate_drives(town, 1, interval_s=0.5, distance_m=4000, noise=Noise(10)).trajectories
    whole, matcher = match_on(town, trip, None, NO_VISITS)[1], OnlineMatcher(town)
    for batch in batches(trip, 25):
        matcher.push(batch)
        matcher.state = OnlineState.from_bytes(matcher.state.to_bytes())
    visits, dropped = matcher.state.visits, trip.fixes.rows - matcher.state.recent.fixes.rows
    assert dropped > 300
    assert len(visits) > 5
    same = whole[whole["fix"] >= dropped][: len(visits)]
    assert (visits["fix"] + dropped).tolist() == same["fix"].tolist()
    np.testing.assert_allclose(visits["noise_m"], same["noise_m"], 0.01)

    visits["fix"][-1] = trip.fixes.rows
    with pytest.raises(odograph.InputError, match="damaged"):
        OnlineState.from_bytes(matcher.state.to_bytes())
