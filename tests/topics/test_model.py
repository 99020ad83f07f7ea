from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from odograph.destinations import DriverModel
from odograph.errors import InputError
from odograph.geo import METRES_PER_DEGREE
from odograph.topics import SIGNALS, FleetTopics, TopicModel, road_states
from odograph.topics.evaluation import independent
from odograph.trajectories import Trajectories
from tests.topics.commuters import STATES, commuter


@pytest.fixture(scope="module")
def model():
    return TopicModel(timezone="UTC").fit(*commuter(hours=(8, 8, 8, 17)))


def test_the_maps_show_the_slow_and_the_fast_half(model):
    maps = model.maps().set_index("state")
    for kind in ("modelled", "empirical"):
        assert maps[f"speed_kmh_{kind}"][:30].median() == pytest.approx(36, abs=5)
        assert maps[f"speed_kmh_{kind}"][31:].median() == pytest.approx(108, abs=5)
        assert maps[f"time_of_day_h_{kind}"].median() == pytest.approx(8, abs=1)
    assert not set(maps.topic[:30]) & set(maps.topic[31:])
    assert maps.lon.to_numpy() * METRES_PER_DEGREE == pytest.approx(maps.index * 100 + 50, abs=15)
    assert maps.visits.max() == 40


def test_the_frames_are_distributions_that_join(model):
    mixtures, words = model.mixtures(), model.topic_words()
    assert model.vocabulary.shape == (8, 5)
    assert model.topics().share.sum() == pytest.approx(1)
    joint = mixtures.merge(words, on="topic")
    total = (joint.proportion * joint.probability).groupby(joint.state).sum()
    assert total.to_numpy() == pytest.approx(np.ones(STATES))


def test_the_forecast_knows_that_evenings_are_slower(model):
    morning, evening = (model.speeds_at(hour).speed_kmh[31:].median() for hour in (8, 17))
    assert morning > 100
    assert evening < 0.75 * morning


@pytest.mark.parametrize(
    "signals", [SIGNALS[:2], SIGNALS, ("time_of_day_h", "signal_rpm"), "speed_kmh"]
)
def test_forecasts_are_distributions_for_any_signals(signals):
    weights, components = TopicModel(signals=signals).fit(*commuter(trips=5))._forecast()
    assert (weights @ components).sum(axis=1) == pytest.approx(1)


def test_the_paper_preset_forecasts_with_the_mixtures_alone():
    model = TopicModel(preset="paper").fit(*commuter(trips=5))
    weights, components = model._forecast()
    assert weights @ components == pytest.approx(model.proportions @ model.hdp.topics)


def test_both_measures_beat_the_independent_baseline():
    trips = commuter(trips=15, hours=(7, 9, 11, 14, 17))
    scores = TopicModel().evaluate(*trips).set_index("measure")
    assert (scores.hdp > scores.independent).all()
    assert scores.hdp.held_out_words > scores.hdp.later_trips
    assert scores.words.later_trips == trips[0].fixes.lengths[12:].sum()


def test_a_road_driven_once_is_not_taken_for_one_driven_only_at_that_hour():
    usual, once, again = (
        commuter(trips=n, hours=h) for n, h in [(20, (7, 11)), (1, (7,)), (1, (11,))]
    )
    past = Trajectories.concat([usual[0], once[0]]), np.concatenate([usual[1], once[1] + 100])
    ours, papers = (TopicModel(preset=p, timezone="UTC").fit(*past) for p in ("default", "paper"))
    assert ours.score(again[0], again[1] + 100) > papers.score(again[0], again[1] + 100) + 0.5


def test_the_forecast_trusts_a_roads_hours_only_if_the_driver_keeps_them():
    (mornings, west), (evenings, east) = (commuter(trips=15, hours=(hour,)) for hour in (8, 17))
    trips = Trajectories.concat([mornings, evenings])
    fixed = np.concatenate([west, east + 100])
    shuffled = fixed % 100 + 100 * (trips.fixes.group % 2)
    regular, irregular = (TopicModel().fit(trips, states).documents for states in (fixed, shuffled))
    assert regular.irregularity < 3 < irregular.irregularity


def test_the_baseline_is_a_dirichlet_categorical():
    seen, unseen = csr_array([[3, 1], [0, 4]]), csr_array([[0, 1], [0, 2]])
    by_prior = [(np.log(1 + a) + 2 * np.log(4 + a)) / 3 - np.log(4 + 2 * a) for a in (1e-3, 1, 10)]
    assert independent(seen, unseen) == pytest.approx(max(by_prior))


def test_score_prefers_the_drivers_own_kind_of_trip(model):
    own, other = (commuter(trips=5, seed=1, hours=(8,), pace=pace) for pace in (1.0, 0.6))
    assert model.score(*own) > model.score(*other) + 1
    assert np.isnan(model.score(own[0], own[1] + 1000))


def test_a_saved_model_answers_alike(model, tmp_path):
    model.save(tmp_path / "topics")
    loaded = TopicModel.load(tmp_path / "topics")
    assert loaded.params == model.params
    for frame in (TopicModel.maps, TopicModel.topic_words, lambda m: m.speeds_at(9.5)):
        pd.testing.assert_frame_equal(frame(loaded), frame(model), check_dtype=False)


def test_the_order_of_trips_changes_nothing():
    trips, states = commuter(trips=6)
    backward = trips.fixes.assign(state=states).take(np.arange(6)[::-1])["state"]
    first, second = (
        TopicModel().fit(trips, states),
        TopicModel().fit(trips.take(np.arange(6)[::-1]), backward),
    )
    assert np.array_equal(first.proportions, second.proportions)


def test_road_states_are_learned_when_none_are_given():
    maps = TopicModel().fit(commuter(trips=8, hours=(8,))[0]).maps()
    west = maps.lon * METRES_PER_DEGREE < 3000
    assert maps.speed_kmh_modelled[west].median() < 45
    assert maps.speed_kmh_modelled[~west].median() > 95


def test_a_state_on_the_antimeridian_stays_there():
    maps = TopicModel().fit(*commuter(trips=3, lon=180 - 50 / METRES_PER_DEGREE)).maps()
    assert maps.lon.abs().min() > 179.9


def test_one_word_is_enough_to_fit_but_not_to_evaluate():
    fix = Trajectories.from_arrays([0, 1], [0, 9e-5], [2, 2], speed_mps=[10, 10])
    assert TopicModel().fit(fix, [-1, 7]).maps().speed_kmh_modelled.tolist() == [36]
    with pytest.raises(InputError, match="too few words"):
        TopicModel().evaluate(fix, [-1, 7])


def test_refusals_say_what_to_change():
    trips, states = commuter(trips=2)
    for call, advice in [
        (lambda: TopicModel(signals=["speed_kmh", "signal_x"]).fit(trips, states), "out signal_x"),
        (lambda: TopicModel().fit(trips.take([])), "more or longer trips"),
        (lambda: TopicModel().fit(trips, states[1:]), "for each fix"),
        (
            lambda: TopicModel().fit(Trajectories.concat([trips, commuter("b", 1)[0]])),
            "FleetTopics",
        ),
        (lambda: TopicModel().fit(Trajectories.from_arrays([0], [1], [2]), [0]), "out speed_kmh"),
        (lambda: TopicModel().maps(), "Call fit"),
        (lambda: TopicModel(signals="speed_kmh").fit(trips, states).speeds_at(8), "time_of_day_h"),
    ]:
        with pytest.raises(InputError, match=advice):
            call()


def test_drivers_who_drive_alike_are_nearest(tmp_path):
    styles = {"calm 1": 0.7, "calm 2": 0.7, "fast 1": 1.2, "fast 2": 1.2}
    drivers = [commuter(n, 10, (8,), pace, seed) for seed, (n, pace) in enumerate(styles.items())]
    lost = commuter("off road", 1)
    drivers.append((lost[0], lost[1] * 0 - 1))
    fleet = Trajectories.concat([d[0] for d in drivers]), np.concatenate([d[1] for d in drivers])
    FleetTopics(signals="speed_kmh").fit(*fleet).save(tmp_path / "fleet")
    model = FleetTopics.load(tmp_path / "fleet")

    profiles = model.profiles(*fleet)
    assert profiles.loc["off road"].isna().all()
    assert profiles.drop("off road").sum(axis=1).to_numpy() == pytest.approx(1)
    assert model.profiles(*drivers[2]).iloc[0].to_numpy() == pytest.approx(profiles.loc["fast 1"])
    distances = model.distances(profiles)
    assert max(distances["calm 1"]["calm 2"], distances["fast 1"]["fast 2"]) < 0.2
    assert distances["calm 1"]["fast 1"] > 0.8


def test_working_in_blocks_changes_nothing(model, monkeypatch):
    trips = commuter(trips=5, seed=1)
    shared = FleetTopics().fit(*trips)
    score, profiles = model.score(*trips), shared.profiles(*trips)
    monkeypatch.setattr("odograph.topics.forecast._ENTRIES_AT_ONCE", 7)
    monkeypatch.setattr("odograph.topics.fleet._DOCUMENTS_AT_ONCE", 7)
    assert model.score(*trips) == pytest.approx(score)
    pd.testing.assert_frame_equal(shared.profiles(*trips), profiles)


def test_each_drivers_road_states_are_those_of_a_model_of_their_own():
    a, b = commuter("a", 3)[0], commuter("b", 2, lon=1.0)[0]
    mixed = Trajectories.concat([a, b]).take([4, 2, 0, 3, 1])
    models = {"a": DriverModel().fit(a), "b": DriverModel().fit(b)}
    owners = enumerate(mixed.trips["driver_id"])
    expected = np.concatenate([models[name].assign(mixed.take([row])) for row, name in owners])
    assert np.array_equal(road_states(mixed), expected)
    assert np.array_equal(road_states(mixed, models), expected)
    with pytest.raises(InputError, match="driver 'b'"):
        road_states(mixed, {"a": models["a"]})


def test_a_model_saved_by_0_1_0_opens_with_its_parameters_within_bounds():
    """It was fitted to `commuter(trips=2)` with 100,000 passes and a million new-word visits."""
    model = TopicModel.load(Path(__file__).with_name("released") / "topics.model")
    assert (model.params.hdp.passes, model.params.new_word_visits) == (100, 1000)
    assert model.maps().speed_kmh_modelled.between(10, 130).all()
