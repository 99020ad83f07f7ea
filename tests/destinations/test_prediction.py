"""Prediction for a trip under way."""

from pathlib import Path

import numpy as np
import pytest

from odograph import read_trajectories, simulation
from odograph.destinations import (
    DriverModel,
    DriverParams,
    FleetModel,
    PredictionWeights,
    evaluate,
    network,
    replay,
)
from odograph.destinations.fleet.training import fit_weights, lessons
from odograph.destinations.hmm import by_driver
from odograph.destinations.observations import observe
from odograph.destinations.prediction import calibration
from odograph.destinations.prediction.absorption import absorb, transitions
from odograph.destinations.prediction.answers import best_answers
from odograph.destinations.prediction.examples import Case, Examples
from odograph.destinations.prediction.likeness import alike_in_time, nearness
from odograph.destinations.prediction.overlap import SHARED, compare
from odograph.destinations.prediction.record import MARKS
from odograph.destinations.underway import Underway
from odograph.trajectories import Trajectories
from tests.destinations import town


@pytest.fixture(scope="module")
def commuter():
    return DriverModel().fit(town.routine(30))


def goes_to(point, prediction):
    near = (i for i in prediction.items if town.metres_from(point, i.lat, i.lon) < 100)
    return sum(item.probability for item in near)


@pytest.mark.parametrize("interval_s", [1, 15, 60])
def test_the_hour_and_then_the_route_decide_at_any_rate(commuter, interval_s):
    def predict(corners, hour, share):
        return commuter.predict(town.drive(corners, 31, hour, interval_s, share))

    assert goes_to(town.WORK, predict(town.TO_WORK, 8, 0.3)) > 0.75
    assert goes_to(town.SHOP, predict(town.TO_SHOP, 19, 0.3)) > 0.6
    unusual = predict(town.TO_SHOP, 8, 0.93)
    assert goes_to(town.SHOP, unusual) > 3 * goes_to(town.WORK, unusual)


def test_route_and_arrival(commuter):
    found = commuter.predict(town.drive(town.TO_WORK, 30, share=0.5))
    best, arrives_s = found.items[0], town.drive(town.TO_WORK, 30).fixes["time_s"][-1]
    assert best.earliest_s <= arrives_s <= best.latest_s < best.earliest_s + 200
    assert town.metres_from(town.FORK, *found.route.T).min() < 100
    assert town.metres_from(town.WORK, *found.route[-1]) < 30
    assert found.elsewhere + found.frame()["probability"].sum() == pytest.approx(1)


def test_driving_away_on_strange_roads_means_somewhere_new(commuter):
    found = commuter.predict(town.drive([town.HOME, (-6000, -3000)], 30, 11))
    assert found.somewhere_new > 0.5
    assert found.route is None


def test_three_trips_are_enough_but_not_for_certainty():
    model = DriverModel().fit(town.routine(2).take([0, 1, 2]))
    assert 0.4 < goes_to(town.WORK, model.predict(town.drive(town.TO_WORK, 2, share=0.5))) < 0.95


def test_the_clock_is_local_through_a_change_of_daylight_saving():
    def lunches(days, utc_shift):
        pair = ((town.TO_WORK, 12), (town.TO_SHOP, 13))
        return [town.drive(way, day, hour + utc_shift) for day in days for way, hour in pair]

    winter, summer = Trajectories.concat(lunches(range(60, 88), 0)), lunches([92], -1)[1]
    start = Trajectories(summer.trips, summer.fixes.where(np.arange(summer.fixes.rows) < 9))
    assert goes_to(town.SHOP, DriverModel().fit(winter).predict(start)) > 0.5
    assert goes_to(town.SHOP, DriverModel(timezone="UTC").fit(winter).predict(start)) < 0.5


def test_pushed_mass_is_the_exact_absorption_but_for_crumbs():
    trips = town.wanderings(4)
    trips = trips.take(trips.trips["arrived"].to_numpy())
    model = DriverModel(DriverParams(concentration=1)).fit(trips)
    memory = model.memory
    chain = transitions(memory, 0, np.ones(len(trips)), np.zeros(memory.target.size), 0.0)
    for node in range(0, len(memory.roads), 7):
        exact = model.chains.absorption(node, None, "plain")
        pushed = absorb(memory, chain, np.eye(model.known.nodes)[node].copy())
        assert pushed[exact.places] == pytest.approx(exact.probability, abs=0.03)


def test_overlap_is_the_share_of_the_way_driven_in_the_same_direction():
    ways = [town.TO_WORK, town.TO_SHOP, town.GYM_TO_SHOP, town.TO_WORK[::-1]]
    model = DriverModel().fit(Trajectories.concat([town.drive(w, d) for d, w in enumerate(ways)]))
    rows = observe(town.drive(town.TO_WORK, 9).fixes, [False], model.params).rows
    by_trip, *_ = compare(model.memory, 0, 4, rows)
    assert by_trip[:, SHARED] == pytest.approx([1, 0.75, 0.5, 0], abs=0.1)


def test_a_past_moment_learns_nothing_from_where_later_trips_went():
    def features(later_way):
        trips = Trajectories.concat([town.routine(4), town.drive(later_way, 5)])
        model, start = DriverModel().fit(trips), town.drive(later_way, 5, share=0)
        moment = Underway.of(start.fixes, model.params, None)
        return Examples.of(
            [Case(model.memory, 12, FleetModel().learn([]).view, moment, np.zeros(3))]
        ).features

    assert features(town.TO_WORK) == pytest.approx(features([town.HOME, town.GYM]), abs=0.02)


def test_the_record_tells_a_routine_from_wandering():
    def record(trips):
        marks = DriverModel().fit(trips).memory.marks
        return dict(zip(MARKS, np.nanmean(marks[-15:], axis=0), strict=True))

    routine, wandering = record(town.routine(15)), record(town.wanderings(0, 60))
    assert routine["returns"] == 1
    assert routine["same_roads"] > 0.95
    assert routine["guessed"] > 0.95 > 0.5 > wandering["guessed"]
    assert routine["punctual"] > 0.7


@pytest.mark.parametrize("seed", range(3))
def test_marks_agree_with_sums_over_the_earlier_trips(seed):
    memory = DriverModel().fit(town.wanderings(seed, 60)).memory
    starts, ends = memory.trips[:, 1:3], memory.destination
    for t in np.flatnonzero(ends >= 0)[1:]:
        marks = dict(zip(MARKS, memory.marks[t], strict=True))
        assert marks["returns"] == (ends[t] in {*ends[:t], *memory.source[:t]})
        earlier = np.flatnonzero(ends[:t] >= 0)
        time = np.array([alike_in_time(*memory.local_s[[t, k]])[3] for k in earlier])
        votes = time * [0.03 + nearness(*starts[t], *starts[k]) for k in earlier]
        share = votes[ends[earlier] == ends[t]].sum() / (0.05 + votes.sum())
        assert marks["foreseen"] == pytest.approx(
            share if marks["returns"] else np.nan, nan_ok=True
        )


def test_two_entrances_make_one_answer_between_them():
    places = np.array([(0.0, 0.0), (400, 0), (5000, 0)])
    rows, points, masses = best_answers(places, np.array([0.3, 0.25, 0.4]), 3, 300.0, 5)
    assert rows.tolist() == [0, 2]
    assert points[0] == pytest.approx((200, 0))
    assert masses == pytest.approx([0.5, 0.4], abs=0.01)


def test_networks_learn_and_average():
    rng = np.random.default_rng(0)
    x = rng.normal(5, 3, (2000, 1, 2)).astype(np.float32)
    y = np.abs(x[..., :1] - x[..., 1:])
    schedule = network.Schedule(epochs=30, rate=0.03, decay=0)
    members = [
        network.train(
            network.initial(x[:, 0], 8, 1, rng), x, lambda out, k: out - y[k], rng, schedule
        )
        for _ in range(2)
    ]
    assert np.abs(members[0](x) - y).mean() < 0.1
    assert network.averaged(members)(x) == pytest.approx(
        (members[0](x) + members[1](x)) / 2, abs=1e-4
    )


def test_the_default_weights_carry_over_to_a_simulated_fleet():
    fleet = simulation.simulate_fleet(simulation.grid_ways(25), drivers=6, days=40, interval_s=15)
    trips = read_trajectories(fleet)
    found = evaluate(trips)
    assert found.overall.top1 > found.habit_top1 + 0.1
    assert found.by_quarter[3].top1 > found.by_quarter[0].top1
    assert found.estimate_coverage > 0.75


def test_weights_adapt_to_a_fleet_unlike_any_that_they_know():
    drivers, rng = [town.wanderings(seed, 100) for seed in range(4)], np.random.default_rng(0)
    earlier = replay.examples(drivers, replay.growing(4, until=0.8), rng)
    later = replay.examples(drivers, [replay.Period(0.8, 1, 5)], rng)
    default = PredictionWeights.default()
    fitted = PredictionWeights.from_bytes(PredictionWeights.fit(earlier, start=default).to_bytes())
    assert fitted.log_loss(later) < default.log_loss(later)


def test_fleet_weights_fitted_from_nothing_learn_where_the_others_go():
    rng = np.random.default_rng(0)
    drivers = list(by_driver(town.colleagues(12)))
    weights = fit_weights(list(lessons(drivers, 1500, rng)), rng)
    view = FleetModel(weights).fit(town.colleagues(12)).view
    trip = Underway.of(town.drive(town.TO_SHOP, 7, 19, share=0.9).fixes, DriverParams(), None)
    found = view.outlook(trip)
    assert found.points[found.probability.argmax()] == pytest.approx((0, -400), abs=30)


def test_a_model_and_weights_saved_by_0_1_0_predict_as_they_did():
    """The model is of `routine(2)`, and the figures are that release's."""
    folder = Path(__file__).with_name("released")
    model = DriverModel.load(folder / "driver.model")
    weights = PredictionWeights.load(folder / "prediction.weights")
    best = model.predict(town.drive(town.TO_WORK, 3, share=0.5), weights=weights).items[0]
    assert (len(model.states()), best.place_id) == (92, 2)
    assert best.arrival_s == pytest.approx(1704355605.295, abs=1e-3)
    assert best.probability == pytest.approx(0.9585, abs=0.015), "less the doubt of so few trips"


@pytest.mark.parametrize("truth", [0.6, 1.0, 1.5])
def test_calibration_finds_the_factor_that_outcomes_were_drawn_with(truth):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (3000, 5)).astype(np.float32)
    drawn = (truth * logits + rng.gumbel(size=logits.shape)).argmax(1)
    first = logits == logits.max(1, keepdims=True)
    right = drawn == logits.argmax(1)
    assert calibration.likely_factor(logits, first, right) == pytest.approx(truth, rel=0.12)
    assert calibration.likely_factor(logits[:2], first[:2], right[:2]) == pytest.approx(1, abs=0.1)


def test_a_driver_who_tosses_a_coin_is_predicted_less_surely(monkeypatch):
    ends = np.random.default_rng(0).permutation(70) % 2
    ways = [[town.HOME, town.FORK, (town.WORK, town.SHOP)[end]] for end in ends]
    trips = Trajectories.concat([town.drive(w, day, interval_s=30) for day, w in enumerate(ways)])

    def stated():
        model = DriverModel().fit(trips)
        return model.predict(town.drive(town.TO_WORK, 70, share=0)).items[0].probability

    calibrated = stated()
    monkeypatch.setattr(calibration, "REPLAYED_TRIPS", 0)
    assert calibrated < stated() - 0.02
