import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

import odograph
from odograph.behaviour import LABELS, BehaviourModel, BehaviourParams, transitions
from odograph.behaviour.plots import FIGURES
from odograph.behaviour.words import flicker, sequence
from odograph.errors import InputError
from odograph.ragged import Ragged
from tests.behaviour.drives import drives, ramp, town


@pytest.fixture(scope="module")
def slices():
    return drives(town(0, 24), limit_mps=13.9)


@pytest.fixture(scope="module")
def model(slices):
    return BehaviourModel().fit(slices)


@pytest.mark.parametrize(
    ("speed", "word"),
    [
        (np.zeros(6), "standing"),
        (np.full(6, 20.0), "cruising"),
        (np.arange(6.0), "stop-and-go"),
        (10 + 1.5 * np.arange(6), "changing speed"),
    ],
)
def test_a_single_slice_gets_words_and_clusters(speed, word):
    one = drives([speed])
    labels = BehaviourModel().fit(one).label(one)
    assert labels[["label", "tsl1", "tsl2", "tsl3"]].to_numpy().tolist() == [[word, 0, 0, 0]]
    assert labels["tsl2_name"][0] == f"mostly {word}, limit unknown"


def test_no_slices_give_an_empty_frame_and_a_model_that_still_has_words(slices):
    none = drives([[5.0]])
    empty = BehaviourModel.from_bytes(BehaviourModel().fit(none).to_bytes())
    assert empty.label(none).empty
    labels = empty.label(slices)
    assert labels["label"].notna().all()
    assert (labels["tsl1"] == -1).all()


def test_words_do_not_depend_on_the_fit(slices, model):
    other = BehaviourModel(seed=5).fit(drives([ramp((0, 30), (300, 35))]))
    assert other.label(slices)["label"].equals(model.label(slices)["label"])
    assert set(model.label(slices)["label"]) == set(LABELS)


def test_each_level_refines_as_in_the_paper(slices, model):
    labels = model.label(slices)
    assert labels["tsl1"].nunique() > 1
    assert labels["tsl2"].nunique() >= labels["tsl1"].nunique()
    paper = BehaviourModel(preset="paper").fit(slices).label(slices)
    assert (paper.groupby("tsl2")["label"].nunique() == 1).all()


@pytest.mark.parametrize("fitted_limit_mps", [None, 30.0, 17.5, 13.9])
def test_names_tell_the_truth_about_the_limit_however_rare_speeding_was(slices, fitted_limit_mps):
    model = BehaviourModel().fit(drives(town(1, 24), limit_mps=fitted_limit_mps))
    labels = BehaviourModel.from_bytes(model.to_bytes()).label(slices)
    speeding = labels["speeding"].to_numpy(bool)
    assert 0 < speeding.mean() < 1
    assert (labels["tsl2_name"].str.contains("speeding") == speeding).all()
    assert (labels["tsl2_name"].str.contains("within the limit") == ~speeding).all()
    assert (labels["tsl2"] // 3 == labels["tsl1"]).all()
    assert not any("limit" in name for level in (0, 2) for name in model.cascade.names(level))


@pytest.mark.parametrize("params", [{}, {"main_features": ["speed_mean"]}, {"cross_spen": False}])
def test_names_differ_and_cover_most_of_their_slices(slices, params):
    model = BehaviourModel(BehaviourParams(persistence_mps=0, **params)).fit(slices)
    labels = model.label(slices)
    for level in range(3):
        names = model.cascade.names(level)
        assert len(set(names)) == len(names)
        for cluster, words in labels.groupby(f"tsl{level + 1}")["label"]:
            assert np.mean([word in names[cluster] for word in words]) >= 0.8


def test_factors_are_scikit_learns(slices, model):
    observed = model.observe(slices)
    values = odograph.features(slices)[list(model.params.supplementary_features)].astype(float)
    ours = model.cascade.inputs(observed, 2, np.zeros(len(slices), int))[0]
    np.testing.assert_allclose(ours, PCA(2).fit_transform(scale(values)), atol=1e-5)


@pytest.mark.parametrize("most", [200_000, 150])
def test_a_fit_ignores_order_and_batches(slices, most):
    params = BehaviourParams(max_slices=most, max_clustered=most // 2)
    order = np.random.default_rng(0).permutation(len(slices.table))
    batches = (slices.take(part) for part in np.array_split(order, 7))
    whole = BehaviourModel(params).fit(slices)
    assert whole.slices_used == min(most, len(slices))
    assert BehaviourModel(params).fit(batches).to_bytes() == whole.to_bytes()


def test_a_saved_model_labels_a_trip_as_it_did_in_a_batch(slices, model):
    loaded, batch = BehaviourModel.from_bytes(model.to_bytes()), model.label(slices)
    standard = odograph.ScoreModel.fit(slices.matched)
    expected = batch[batch["trajectory"] == 5].reset_index(drop=True).assign(trajectory=0)
    pd.testing.assert_frame_equal(loaded.label(slices.take([5]), standard=standard), expected)


def test_a_model_of_the_first_release_keeps_its_clusters():
    model = BehaviourModel.load(Path(__file__).parent / "released" / "behaviour.model")
    labels = model.label(drives(town(0)))
    for level in ("tsl1", "tsl2", "tsl3"):
        assert labels[level].value_counts().sort_index().tolist() == [112, 68, 208, 198]


def test_a_live_feed_gets_exactly_the_batch_labels(slices, model):
    observed = model.observe(slices.take([3]))
    live = []
    for row in range(observed.rows):
        newest = observed.where(np.arange(observed.rows) == row)
        live.append(model.assign(newest, after=live[-1] if live else None))
    joined = Ragged([0, observed.rows], Ragged.concat(live).columns)
    assert joined.pack() == model.assign(observed).pack()


def of_ranges(ranges_mps):
    half = np.float32(ranges_mps) / 2
    speeds = {"speed_min": 12 - half, "speed_mean": 12 + 0 * half, "speed_max": 12 + half}
    return Ragged([0, len(half)], speeds)


def test_a_borderline_slice_does_not_change_the_label_but_a_clear_or_lasting_one_does():
    observed = of_ranges([4, 5.5, 4, 5.5, 4, 12, 4, 4, 4, 4])
    steady, raw = (observed.assign(**sequence(observed, mps)) for mps in (1.5, 0))
    assert steady["label"].tolist() == [3, 3, 3, 3, 3, 2, 2, 2, 3, 3]
    assert (flicker(steady), flicker(raw)) == (0.0, 0.5)
    assert transitions(steady)[2:, 2:].tolist() == [[2, 1], [1, 5]]


def test_other_features_can_be_chosen(slices):
    params = BehaviourParams(("speed_mean", "road_type_code"), ("speed_std",))
    model = BehaviourModel(params).fit(slices)
    speeds = model.label(slices).groupby("tsl1")["mean_speed_mps"].agg(["min", "max"])
    speeds = speeds.sort_values("min").to_numpy()
    assert len(speeds) > 1
    assert (speeds[1:, 0] > speeds[:-1, 1]).all()
    assert BehaviourModel().fit(slices).compare(model, slices).adjusted_rand["tsl1"] < 0.9


def test_features_at_hand_may_be_passed(slices, model):
    assert BehaviourModel().fit(slices, odograph.features(slices)).to_bytes() == model.to_bytes()
    with pytest.raises(InputError, match="these same slices"):
        model.label(slices, odograph.features(slices.take([0])))


def test_a_model_agrees_with_itself(slices, model):
    same = model.compare(model, slices)
    assert (same.same_label_share, same.adjusted_rand["tsl3"], same.changed_params) == (1, 1, {})


@pytest.mark.parametrize("tiny", [False, True])
def test_the_report_adds_up_and_draws(slices, tiny):
    slices = drives([np.full(6, 9.0)]) if tiny else slices
    report = BehaviourModel().fit(slices).report(slices)
    json.dumps(report.to_dict(), allow_nan=False)
    assert sum(cell.slices for cell in report.slices_by_fixes_and_span) == len(slices)
    for clustering in (*report.levels, report.kmeans):
        assert sum(cluster.share for cluster in clustering.clusters) == pytest.approx(1)
        assert (clustering.silhouette is None) == tiny
    if not tiny:
        assert report.kmeans.silhouette > report.kmeans.shuffled_silhouette
        assert {"speed_hr14", "speed_gamr"} < {e.feature for e in report.feature_rankings if e.used}
    for draw in FIGURES.values():
        draw(report).savefig(io.BytesIO(), format="svg")


@pytest.mark.parametrize(
    "changes", [{"main_features": ["nope"]}, {"main_features": []}, {"max_clustered": 10**6}]
)
def test_bad_parameters_are_refused(changes):
    with pytest.raises(InputError, match="Behaviour parameters"):
        BehaviourParams(**changes)


def test_labelling_needs_a_fit(slices):
    with pytest.raises(InputError, match="fit"):
        BehaviourModel().label(slices)


def test_options_that_cannot_be_used_are_refused(slices):
    for call, advice in [
        (lambda: BehaviourModel(BehaviourParams(), preset="paper"), "either params or a preset"),
        (lambda: BehaviourModel().fit([slices], odograph.features(slices)), "not with batches"),
        (lambda: BehaviourModel().fit([]).label(slices, speed_unit="knots"), "speed_unit"),
    ]:
        with pytest.raises(InputError, match=advice):
            call()
