"""The fleet's model, and predictions that back off to it."""

from collections import defaultdict

import numpy as np
import pytest

from odograph.destinations import DriverModel, DriverParams, FleetModel
from odograph.destinations.fleet import contexts, options, tallies
from odograph.destinations.fleet.places import UNSHARED, shared_places
from odograph.destinations.fleet.tracks import tracks_of
from odograph.destinations.hmm import by_driver
from odograph.destinations.prediction import estimate
from odograph.destinations.underway import Underway
from odograph.errors import InputError
from odograph.trajectories import Trajectories
from tests.destinations import town

SECRET = (6000, 0)
TO_SECRET = [town.HOME, SECRET]


def wanderers(seed):
    trips = town.wanderings(seed, 120)
    drivers = np.random.default_rng(seed).integers(0, 7, len(trips)).astype(str)
    return Trajectories(trips.trips.assign(driver_id=drivers), trips.fixes)


@pytest.fixture(scope="module")
def fleet():
    return FleetModel().fit(town.colleagues())


@pytest.mark.parametrize("origin", [(51.5, -0.02), (-16.8, 179.99)])
def test_a_driver_never_seen_is_told_where_the_others_went(origin):
    fleet = FleetModel().fit(town.colleagues(origin=origin))
    found = fleet.predict(town.drive(town.TO_WORK, 7, share=0.9, origin=origin))
    best, arrives_s = found.items[0], town.drive(town.TO_WORK, 7).fixes["time_s"][-1]
    assert (found.basis, found.fleet_share, found.trips_seen) == ("fleet", 1, 0)
    assert best.place_id is None
    assert best.probability > 0.5
    assert town.metres_from(town.WORK, best.lat, best.lon, origin) < 30
    assert town.metres_from(town.WORK, *found.estimate[:2], origin) < min(
        150, found.estimate.radius_m
    )
    assert abs(found.estimate.arrival_s - arrives_s) < 60
    assert found.elsewhere + found.frame()["probability"].sum() == pytest.approx(1)


def test_the_hour_counts(fleet):
    def to_work(hour):
        items = fleet.predict(town.drive(town.TO_WORK, 7, hour, share=0.3)).items
        return sum(i.probability for i in items if town.metres_from(town.WORK, i.lat, i.lon) < 100)

    assert to_work(8) > 1.2 * to_work(19)


def test_the_fleet_counts_for_less_as_a_drivers_own_trips_add_up(fleet):
    trip = town.drive(town.TO_WORK, 30, share=0.5)
    stranger = town.drive([town.GYM, (-2000, 1500)])
    shares = [
        DriverModel().fit(own).predict(trip, fleet=fleet).fleet_share
        for own in (stranger, town.routine(1), town.routine(25))
    ]
    assert shares[0] > 0.8
    assert shares[0] > shares[1] > shares[2]
    best = DriverModel().fit(town.routine(1)).predict(trip, fleet=fleet).items[0]
    assert best.place_id is not None, "a shared place that is also the driver's keeps their id"


@pytest.mark.parametrize("visitors", [1, 2, 3])
def test_a_place_reaches_another_drivers_answer_only_if_three_drivers_go_there(visitors):
    visits = [
        town.drive(TO_SECRET, day, 12 + driver, 15, driver_id=f"d{driver}")
        for driver in range(visitors)
        for day in range(30)
    ]
    fleet = FleetModel().fit(Trajectories.concat([town.colleagues(), *visits]))
    other, near = DriverModel().fit(town.routine(2)), []
    for share in (0, 0.3, 0.6, 0.9):
        trip = town.drive(TO_SECRET, 35, 12, share=share)
        for found in (fleet.predict(trip, most=24), other.predict(trip, fleet=fleet, most=24)):
            near += [town.metres_from(SECRET, item.lat, item.lon) < 1000 for item in found.items]
    stored = town.metres_from(SECRET, *fleet.tallies.places.T) < 1000
    assert any(near) == stored.any() == (visitors == 3)


def test_which_way_one_driver_goes_from_the_shared_roads_changes_nothing():
    def model(end):
        way = [town.HOME, town.FORK, end]
        visits = [town.drive(way, day, 12, 15, driver_id="d0") for day in range(10)]
        return FleetModel().fit(Trajectories.concat([town.colleagues(), *visits]))

    trip = town.drive([town.HOME, town.FORK], 35, 12, share=0.8)
    north, south = (model((7000, north_m)).predict(trip).estimate for north_m in (3000, -3000))
    assert north[:2] == pytest.approx(south[:2], abs=1e-4)


@pytest.mark.parametrize("seed", range(2))
def test_directions_agree_with_a_plain_mean_over_trips_to_shared_places(seed):
    own = [tracks_of(trips) for trips in by_driver(wanderers(seed))]
    found, (tracks, driver) = tallies.tally(own), tallies._latest(own)
    points, left = tallies._points(tracks.offsets, *tracks.columns.values())
    starts, ends = points[tracks.offsets[:-1], :2], points[tracks.offsets[1:] - 1, :2]
    is_shared = shared_places(ends, driver).node != UNSHARED
    weight = tallies._weights(starts, ends, driver)
    keys, point = contexts.passages(0, tracks.offsets, points)
    for key in np.intersect1d(keys, found.keys):
        trip, towards = tracks.group[point[keys == key]], left[point[keys == key], 2:]
        counts = is_shared[trip] & (np.unique(driver[trip][is_shared[trip]]).size >= 3)
        mean = (counts * weight[trip]) @ towards / weight[trip].sum()
        assert found.left[found.keys.searchsorted(key), 2:] == pytest.approx(mean, abs=1e-5)


def test_two_drivers_are_no_fleet():
    fleet = FleetModel().fit(town.colleagues(drivers=2))
    found = fleet.predict(town.drive(town.TO_WORK, share=0.5))
    assert (found.items, found.estimate, found.basis) == ([], None, None)
    assert fleet.to_bytes() == FleetModel().learn([]).to_bytes()


@pytest.mark.parametrize("origin", [(-0.02, 51.5), (48.2, 16.4), (53.5, -2.2)])
def test_far_from_everything_known_there_is_no_answer(fleet, origin):
    trip = town.drive(town.TO_WORK, share=0.5, origin=origin)
    for model in (DriverModel(), DriverModel().fit(town.routine(3))):
        for found in (model.predict(trip), model.predict(trip, fleet=fleet)):
            assert (found.items, found.estimate, found.elsewhere) == ([], None, 1)


def test_a_trip_that_leaves_the_known_area_or_is_in_a_strange_suburb_has_an_estimate(fleet):
    away = town.drive([town.HOME, (120_000, 0)], interval_s=120)
    suburb = town.drive([(9000, 9000), (9000, 11_000)])
    for model in (fleet, DriverModel().fit(town.routine(3))):
        assert model.predict(away).estimate
        assert model.predict(suburb).estimate


def test_an_unfitted_fleet_says_so():
    trip, model = town.drive(town.TO_WORK), DriverModel().fit(town.routine(1))
    for ask in (
        lambda fleet: fleet.predict(trip),
        lambda fleet: model.predict(trip, fleet=fleet),
        FleetModel.places,
        FleetModel.to_bytes,
    ):
        with pytest.raises(InputError, match="Call fit"):
            ask(FleetModel())


def test_predicting_holds_a_few_times_what_is_stored():
    stored = DriverModel().fit(town.wanderings(0, 200)).to_bytes()
    model = DriverModel.from_bytes(stored)
    model.predict(town.drive([(0, 0), (400, 0)]))
    held = model.nbytes
    assert len(stored) < held < 4.5 * len(stored)
    model.states()
    assert model.nbytes > held + len(stored)


def test_the_model_follows_from_the_trips_alone_and_survives_saving():
    trips = wanderers(1)
    shuffled = trips.take(np.random.default_rng(0).permutation(len(trips)))
    renamed = shuffled.trips.assign(
        driver_id=shuffled.trips["driver_id"].map(lambda d: f"{9 - int(d)}")
    )
    fleet = FleetModel().fit(trips)
    assert FleetModel().fit(Trajectories(renamed, shuffled.fixes)).to_bytes() == fleet.to_bytes()
    trip = town.drive([(0, 0), (400, 0)])
    assert FleetModel.from_bytes(fleet.to_bytes()).predict(trip) == fleet.predict(trip)
    assert len(options._read.signatures) == 1


def test_only_the_latest_trips_count(monkeypatch):
    old = [town.drive(TO_SECRET, 0, 1 + d, driver_id=f"d{d}") for d in range(3)]
    monkeypatch.setattr(tallies, "MOST_TRIPS", len(town.colleagues()))
    fleet = FleetModel().fit(Trajectories.concat([town.colleagues(), *old]))
    assert (fleet.trips_seen, len(fleet.places())) == (48, 2)


@pytest.mark.parametrize("seed", range(3))
def test_tallies_agree_with_counting_in_dictionaries(seed):
    own = [tracks_of(trips) for trips in by_driver(wanderers(seed))]
    found, (tracks, driver) = tallies.tally(own), tallies._latest(own)
    points, _ = tallies._points(tracks.offsets, *tracks.columns.values())
    starts, ends = points[tracks.offsets[:-1], :2], points[tracks.offsets[1:] - 1, :2]
    parent, _, end = shared_places(ends, driver)
    weight = tallies._weights(starts, ends, driver)
    trips = defaultdict(list)
    for table in range(len(contexts.TABLES)):
        for key, point in zip(*contexts.passages(table, tracks.offsets, points), strict=True):
            trip = tracks.group[point]
            for node in {end[trip], parent[end[trip]], parent[parent[end[trip]]], 0}:
                trips[key, node].append(trip)
    expected = {cell: weight[t].sum() for cell, t in trips.items() if len(set(driver[t])) >= 3}
    cells = zip(np.repeat(found.keys, np.diff(found.offsets)), found.node, strict=True)
    assert dict(zip(cells, found.trips, strict=True)) == pytest.approx(expected)
    assert 0 < len(expected) < len(trips)


@pytest.mark.parametrize("table", range(len(contexts.TABLES)))
def test_neighbouring_contexts_share_one_weight_and_include_the_trips_own(table):
    rng = np.random.default_rng(table)
    for _ in range(50):
        here = (rng.uniform(-70, 70), rng.uniform(-180, 180), rng.uniform(-180, 360))
        start = (rng.uniform(-70, 70), rng.uniform(-180, 180), rng.uniform(0, 2e9))
        near = [contexts.context(table, here, start, k) for k in range(contexts.NEIGHBOURS)]
        assert sum(weight for _, weight in near) == pytest.approx(1)
        assert dict(near)[contexts.context(table, here, start, -1)[0]] >= 1 / 16


def test_every_tables_shares_add_up_to_one():
    counted = FleetModel().fit(wanderers(0)).tallies
    rows, now, local_s = Underway.of(town.drive([(0, 0), (400, 0)]).fixes, DriverParams(), None)
    counts, _ = options._read(counted, rows, now, local_s, options._course(rows, now))
    leaves = np.setdiff1d(np.arange(counted.parent.size), counted.parent)
    assert counts[:4, 0].all()
    assert options._shares(counted, counts)[:, leaves].sum(axis=1) == pytest.approx(1)


def test_a_sample_of_options_weighs_as_much_as_all_of_them_on_average():
    support = np.random.default_rng(0).lognormal(0, 2, 200)
    total = np.zeros(200)
    for shift in (np.arange(4000) + 0.5) / 4000:
        option, log_weight = options._sample(support, 40, shift, -1)
        total[option] += np.exp(log_weight) / 4000
        assert option.size <= 41
        assert support.argmax() in option
    assert total[support > 0.3] == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_the_estimate_agrees_with_a_search_and_with_sampling(seed):
    rng = np.random.default_rng(seed)
    points, probability = rng.normal(0, 3000, (30, 2)), rng.dirichlet(np.full(30, 0.3))
    scatter_m = np.full(30, 60.0)
    ends = points[rng.choice(30, 20_000, p=probability)] + rng.normal(0, 45, (20_000, 2))
    centre = estimate.central_point(points, probability, scatter_m)
    grid = np.stack(np.meshgrid(*[np.arange(-6000, 6000, 100)] * 2), -1).reshape(-1, 1, 2)
    least_m = (np.linalg.norm(grid - points, axis=2) @ probability).min()
    assert np.linalg.norm(points - centre, axis=1) @ probability < least_m + 30
    radius_m = estimate.radius_holding(points, probability, scatter_m, *centre)
    assert np.mean(np.linalg.norm(ends - centre, axis=1) < radius_m) == pytest.approx(0.8, abs=0.03)

    medians, part = rng.uniform(4, 8, 30), rng.choice(30, 20_000, p=probability)
    times_s = np.exp(medians[:, None] + [-0.4, 0, 0.4]) - 30
    drawn_s = np.exp(medians[part] + rng.logistic(0, 0.4 / np.log(9), part.size)) - 30
    found_s = estimate.mixed_quantiles(times_s, probability)
    assert np.mean(drawn_s[:, None] < found_s, axis=0) == pytest.approx([0.1, 0.5, 0.9], abs=0.02)


@pytest.mark.parametrize(
    "asked", [{"radius_m": 0}, {"radius_m": np.inf}, {"most": 0}, {"most": 10**9}]
)
def test_a_prediction_has_bounds(fleet, asked):
    with pytest.raises(InputError, match="must be 1 to"):
        fleet.predict(town.drive(town.TO_WORK), **asked)
