from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import odograph
from odograph.feature_extraction import CATALOGUE, FEATURE_NAMES, FeatureParams, feature_matrix
from odograph.feature_extraction.catalogue import SERIES
from odograph.ragged import Ragged
from tests.feature_extraction.slow_features import slow_features
from tests.slicing.drives import drive, on_road

SHAPES = {
    "noise": lambda rng, n: rng.uniform(-0.2, 1.2, n),
    "walk": lambda rng, n: 0.5 + rng.normal(0, 0.08, n).cumsum(),
    "one bin": lambda rng, n: rng.uniform(0.45, 0.55, n),
    "two far bins": lambda rng, n: rng.choice([0.1, 0.9], n) + rng.normal(0, 0.01, n),
    "ramp": lambda rng, n: np.sort(rng.uniform(0, 1, n)),
    "ties": lambda rng, n: rng.choice(rng.uniform(0, 1, 3), n),
    "constant": lambda rng, n: np.full(n, rng.uniform()),
}


def slices_of(series, step_s=1.0):
    """One slice that holds these three series."""
    found, n = odograph.slices(drive(range(6), 10 * np.arange(6))), len(series[0])
    table = found.table.assign(samples=[n], start_s=[0.0], end_s=[(n - 1) * step_s])
    padded = np.pad(np.float32(series), ((0, 0), (0, 2)), constant_values=np.nan)
    columns = {column: row[None] for (_, column, _), row in zip(SERIES, padded, strict=True)}
    return replace(found, table=table, series=Ragged([0, 1], columns))


def assert_as_defined(series, step_s, params):
    found = dict(zip(CATALOGUE, feature_matrix(slices_of(series, step_s), params)[0], strict=True))
    expected = {}
    for (prefix, _, _), x, limits in zip(SERIES, series, params.ranges, strict=True):
        x = np.float32(x).astype(float)
        slow = slow_features(x, step_s, *limits, params.bins, params.longest_run)
        expected |= {f"{prefix}_{name}": value for name, value in slow.items()}
    assert set(expected) == set(FEATURE_NAMES[:135])
    for feature in CATALOGUE[:135]:
        value = expected[feature.name]
        value = feature.undefined[1] if value is None else value
        assert found[feature] == pytest.approx(value, rel=1e-4, abs=1e-5), feature.name


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("n", [3, 6, 17, 31, 32, 200])
@pytest.mark.parametrize("params", [FeatureParams(), FeatureParams(bins=9, longest_run=4)])
def test_every_feature_is_as_defined(shape, n, params):
    rng = np.random.default_rng([n, len(shape)])
    series = [low + (high - low) * SHAPES[shape](rng, n) for low, high in params.ranges]
    assert_as_defined(series, rng.choice([0.5, 1]), params)


def test_standing_and_stopping_are_as_defined():
    stop = np.maximum(np.linspace(9.1, -4, 32), 0)
    assert_as_defined([stop, np.gradient(stop**1.3) / 3, np.zeros(32)], 1.0, FeatureParams())
    assert_as_defined(np.zeros((3, 32)), 1.0, FeatureParams())


@pytest.mark.parametrize("scale", [1e-45, 1e-20, 1e-5, 1e-4, 1, 90])
def test_no_value_is_ever_infinite_or_nan(scale):
    rng = np.random.default_rng(0)
    for n in range(3, 33):
        assert np.isfinite(feature_matrix(slices_of(scale * rng.integers(-1, 2, (3, n))))).all()


def test_the_catalogue_has_the_papers_families():
    assert len(set(FEATURE_NAMES)) == 138
    assert list(Counter(f.family for f in CATALOGUE).values()) == [33, 18, 15, 9, 42, 18, 3]


def test_enrichments_and_their_unknown_values():
    time_s = np.arange(6)
    trip = on_road(time_s, 10 * time_s, limit_mps=25)
    trip.trajectories.trips["vehicle_type"] = "truck"
    cases = [trip, on_road(time_s, 10 * time_s, limit_mps=np.inf), drive(time_s, 10 * time_s)]
    found = [feature_matrix(odograph.slices(case))[0, -3:].tolist() for case in cases]
    assert found == [[2, 2, 25], [-1, 2, 55.5], [-1, -1, -1]]


def test_the_frame_has_keys_then_features_even_when_empty():
    for count in (1, 40):
        found = odograph.slices(drive(range(count), 10 * np.arange(count)))
        frame = odograph.features(found)
        assert frame.columns.is_unique
        assert list(frame) == [*found.frame(), *FEATURE_NAMES]
        np.testing.assert_allclose(frame.speed_mean, found.table["mean_speed_mps"], rtol=1e-6)


def test_features_of_anything_but_slices_say_what_to_call():
    with pytest.raises(odograph.InputError, match=r"odograph\.slices"):
        odograph.features(drive([0, 1], [0, 10]))
