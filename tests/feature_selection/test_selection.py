import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture

import odograph
from odograph.errors import InputError
from odograph.feature_extraction import FEATURE_NAMES
from odograph.feature_selection import SelectionParams, criteria, rank_features, select_features
from odograph.feature_selection.fractal import fractal_analysis
from odograph.feature_selection.mixture import VARIANCE_FLOOR, fit_mixture
from odograph.feature_selection.search import scatter, silhouette
from tests.slicing.drives import drive

QUICK = SelectionParams(shortlist=8, search_rows=300, supplementary=3)


def planted(seed, n=1500):
    """Four groups in `a` and `b`, among noise, a heavy tail, a copy and useless columns."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, 12))).add_prefix("noise")
    frame["a"] = rng.normal(8 * (rng.random(n) < 0.4))
    frame["b"] = 1000 * rng.normal(8 * (rng.random(n) < 0.7))
    return frame.assign(
        tail=rng.standard_t(5, n), copy=-frame.noise0, flat=3.0, empty=np.nan, text="x"
    )


@pytest.mark.parametrize("seed", range(4))
def test_planted_columns_are_found(seed):
    found = select_features(planted(seed), params=QUICK, seed=seed)
    assert (set(found.main), found.clusters) == ({"a", "b"}, 4)
    assert found.silhouette > 0.7
    assert found.excluded == {"flat": "nearly_constant", "empty": "mostly_missing"}
    assert not {"copy", "noise0"} <= set(found.shortlist)
    roles = found.ranking.role.value_counts().to_dict()
    assert roles == {"main": 2, "supplementary": 3, "shortlist": 3, "ranked": 8}


def test_row_order_does_not_matter_and_batches_work():
    frame = planted(0)
    frame.loc[::7, "a"] = np.inf
    one = select_features(frame, params=QUICK)
    other = select_features(frame.sample(frac=1, random_state=0), params=QUICK)
    pd.testing.assert_frame_equal(one.ranking, other.ranking)
    pd.testing.assert_frame_equal(one.trials, other.trials)
    pd.testing.assert_frame_equal(one.ranking.drop(columns="role"), rank_features(frame))
    batches = (planted(0)[start : start + 400] for start in range(0, 2000, 400))
    assert select_features(batches, ["noise1", "a"], QUICK).main == ("a",)


@pytest.mark.parametrize("seed", range(4))
def test_a_common_row_keeps_its_share_of_the_sample(seed):
    values = np.r_[np.zeros(3000), np.random.default_rng(0).normal(10, 1, 7000)]
    params = SelectionParams(ranking_rows=1000, search_rows=200)
    found = select_features(values[:, None], params=params, seed=seed)
    expected = abs(np.log(stats.kurtosis(values, fisher=False) / 3))
    assert found.ranking["kurtosis"]["0"] == pytest.approx(expected, abs=0.1)


def test_one_normal_cloud_is_reported_as_one_cluster():
    assert select_features(np.random.default_rng(0).normal(size=(500, 5))).clusters == 1


def test_it_runs_on_slices():
    time_s = np.arange(3000.0)
    speed_mps = np.maximum(8 + 12 * np.sin(time_s / 40) + 2 * np.sin(time_s / 7), 0)
    found = select_features(odograph.slices(drive(time_s, speed_mps.cumsum())), params=QUICK)
    assert set(found.ranking.index) | set(found.excluded) == set(FEATURE_NAMES)
    assert found.clusters > 1
    assert found.excluded["road_type_code"] == "categorical"


@pytest.mark.parametrize(
    ("data", "columns", "code"),
    [
        (planted(0, 49), None, "too_few_rows"),
        (iter([]), None, "too_few_rows"),
        (planted(0, 60), ["text", "nothing"], "bad_columns"),
        (planted(0, 60), ["flat"], "no_features"),
    ],
)
def test_unusable_data_is_refused(data, columns, code):
    with pytest.raises(InputError) as refusal:
        select_features(data, columns)
    assert refusal.value.code == code


@pytest.fixture(scope="module")
def shapes():
    """Standardised: normal, two modes, heavy tails, and a near copy of the first."""
    rng, n = np.random.default_rng(0), 5000
    normal = rng.normal(size=n)
    others = rng.normal(6 * rng.integers(2, size=n)), rng.standard_t(2, n), rng.normal(normal, 0.1)
    return stats.zscore(np.column_stack([normal, *others]))


def test_measures_of_shape_agree_with_scipy(shapes):
    z = stats.zscore(np.column_stack([shapes, shapes.round()]))  # with ties, too
    bulk = (shapes - np.median(shapes, axis=0)) / stats.iqr(shapes, axis=0, scale="normal")
    expected = {
        "kurtosis": np.abs(np.log(stats.kurtosis(z, fisher=False) / 3)),
        "jarque_bera": stats.jarque_bera(z, axis=0).statistic,
        "lilliefors": stats.kstest(stats.zscore(z, ddof=1), "norm").statistic,
    }
    found = criteria.single_variate(z) | criteria.goodness_of_fit(z)
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, 1e-9, err_msg=name)
    plain = stats.kstest(bulk, "norm").statistic
    np.testing.assert_allclose(found["kolmogorov_smirnov"][:4], plain, 1e-9)


def test_measures_of_shape_prefer_what_is_not_normal(shapes):
    found = criteria.single_variate(shapes) | criteria.goodness_of_fit(shapes)
    spread = found.pop("spread")
    for name, measure in found.items():
        assert min(measure[1:3]) > 3 * max(abs(measure[[0, 3]])), name
    assert spread.argmax() == 1
    zones = criteria.limits_based(shapes)
    assert zones["outliers"][0] < 3 < zones["outliers"][1] < zones["outliers"][2]
    assert zones["extremes"].argmax() == 2


def test_redundant_columns_rank_low_among_pairs(shapes):
    found = criteria.multi_variate(shapes)
    for name in ("correlation", "mutual_information"):
        assert set(found[name].argsort()[:2]) == {0, 3}
    low, high = np.r_[np.zeros(90), np.ones(10)], np.r_[np.ones(90), np.zeros(10)]
    unlike = criteria.multi_variate(stats.zscore(np.column_stack([low, low[::-1], high])))
    assert unlike["cross_entropy"].argmax() == 2


def test_mutual_information_and_pca_agree_with_scikit_learn(shapes):
    levels = np.clip(8 + 3 * shapes.T, 0, 15).astype(np.int64, order="C")
    expected = [[metrics.mutual_info_score(a, b) for a in levels] for b in levels]
    np.testing.assert_allclose(criteria.mutual_information(levels), expected, atol=1e-9)
    pca = PCA(0.9).fit(shapes)
    expected = pca.explained_variance_ratio_ @ pca.components_**2
    np.testing.assert_allclose(criteria.principal_components(shapes)["pca_weight"], expected)


@pytest.mark.parametrize("dimension", [1, 2, 3])
def test_the_fractal_dimension_of_a_cube_in_more_columns(dimension):
    rng = np.random.default_rng(0)
    cube = stats.zscore(rng.random((3000, dimension)))
    whole, gains = fractal_analysis(np.column_stack([cube, cube]), rng)
    assert whole == pytest.approx(dimension, rel=0.2)
    assert np.count_nonzero(gains > 0.5) == dimension


@pytest.mark.parametrize("seed", range(3))
def test_em_and_its_criteria_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    group = rng.choice(3, 600, p=[0.2, 0.3, 0.5])
    points = rng.normal(np.array([[0, 0], [6, 0], [0, 9]])[group], rng.uniform(0.5, 1.5, 2))
    labels = np.empty((5, 600), np.int64)
    fits = [fit_mixture(points, rng.random(3), each) for each in labels]
    ours = labels[np.argmax(fits)]
    theirs = GaussianMixture(3, covariance_type="diag", reg_covar=VARIANCE_FLOOR, random_state=0)
    assert metrics.adjusted_rand_score(ours, theirs.fit_predict(points)) > 0.99
    assert max(fits) / 600 == pytest.approx(theirs.score(points), abs=2e-3)
    expected = metrics.silhouette_score(points, ours)
    assert silhouette(cdist(points, points), ours) == pytest.approx(expected)
    between, whole = (part.sum() for part in scatter(points, ours))
    expected = metrics.calinski_harabasz_score(points, ours) * 2 / 597
    assert between / (whole - between) == pytest.approx(expected)
