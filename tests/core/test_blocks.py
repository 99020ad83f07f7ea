"""Working a block of trips at a time changes no result."""

from dataclasses import is_dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import odograph
from odograph.archive import Stored
from odograph.arrays import offsets_of
from odograph.behaviour import BehaviourParams
from odograph.blocks import blocks_by, collect, in_blocks
from odograph.events import EventParams, VehicleRules
from odograph.feature_selection import SelectionParams, rank_features
from odograph.ragged import Ragged
from odograph.roads.graph import Roads
from odograph.simulation import grid_ways, simulate_fleet
from odograph.topics import road_states

BLOCK = "odograph.blocks.BLOCK_FIXES"
SAMPLED = BehaviourParams(max_slices=400, max_clustered=150)
STRICT = EventParams(car=VehicleRules(cap_kmh=30))


def assert_same(found, expected):
    """Bit for bit, and of the same types."""
    assert type(found) is type(expected)
    if isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(found, expected, check_exact=True)
    elif isinstance(expected, Ragged):
        assert_same((found.offsets, found.columns), (expected.offsets, expected.columns))
    elif isinstance(expected, Stored):
        assert_same(found.contents(), expected.contents())
    elif is_dataclass(expected):
        assert_same(vars(found), vars(expected))
    elif isinstance(expected, dict):
        assert_same(list(found.items()), list(expected.items()))
    elif isinstance(expected, list | tuple):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(found, expected, strict=True)


@pytest.fixture(scope="module")
def fleet():
    ways = grid_ways(12)
    fixes = simulate_fleet(ways, drivers=5, days=4, distance_m=1200, seed=3)
    read = odograph.read_trajectories(fixes)
    trips = read.take(np.random.default_rng(0).permutation(len(read)))  # drivers interleaved
    matched = odograph.match(Roads.build(ways), trips)
    slices, states = odograph.slices(matched), road_states(trips)
    assert len(slices) > SAMPLED.max_slices
    assert len(odograph.find_events(matched, STRICT)) > len(trips) / 2
    return SimpleNamespace(
        fixes=fixes,
        trips=trips,
        matched=matched,
        slices=slices,
        states=states,
        features=odograph.features(slices),
        model=odograph.BehaviourModel(SAMPLED).fit(slices),
        other=odograph.BehaviourModel(seed=1).fit(slices),
        topics=odograph.FleetTopics().fit(trips, states),
    )


STAGES = {
    "fix_speeds": lambda f: odograph.fix_speeds(f.trips),
    "find_events": lambda f: odograph.find_events(f.matched, STRICT),
    "find_events without roads": lambda f: odograph.find_events(f.trips, STRICT),
    "fit": lambda f: odograph.BehaviourModel(SAMPLED).fit(f.slices),
    "fit with features": lambda f: odograph.BehaviourModel(SAMPLED).fit(f.slices, f.features),
    "label": lambda f: f.model.label(f.slices),
    "label with features": lambda f: f.model.label(f.slices, f.features),
    "report": lambda f: f.model.report(f.slices),
    "compare": lambda f: f.model.compare(f.other, f.slices),
    "rank_features": lambda f: rank_features(f.slices),
    "fleet topics": lambda f: odograph.FleetTopics().fit(f.trips, f.states),
    "profiles": lambda f: f.topics.profiles(f.trips, f.states),
    "driver topics": lambda f: odograph.TopicModel().fit(f.trips, f.states),
}


@pytest.mark.parametrize("stage", STAGES)
def test_the_size_of_blocks_changes_nothing(fleet, monkeypatch, stage):
    whole = STAGES[stage](fleet)
    for size in (1, fleet.trips.fixes.rows // 3):
        monkeypatch.setattr(BLOCK, size)
        assert_same(STAGES[stage](fleet), whole)


def test_reading_a_few_vehicles_at_a_time_changes_nothing(fleet, monkeypatch):
    fixes = fleet.fixes.sample(frac=1, random_state=0)
    cut, typed, late = (fixes.vehicle_id == f"car-0{number}" for number in (2, 3, 4))
    sources = [
        fixes[~(cut | typed | late)],
        fixes[cut].drop(columns=["trip_id", "speed_kmh"]),
        fixes[typed].assign(vehicle_type="van", accuracy_m=4.0, driver_id="ann"),
        fixes[late][::2],
        fixes[late][:300].assign(speed_kmh=99.0),  # some are disputed copies
        fixes[:1].assign(vehicle_id="a parked one", trip_id=None),  # a block with no trip
    ]

    def read():
        found = odograph.read_trajectories(sources)
        return found.trips, found.fixes, found.duplicates, found.notes, found.stops()

    whole = read()
    monkeypatch.setattr("odograph.cutting.by_vehicle._ROWS_TOGETHER", 1)
    for size in (1, len(fixes) // 3):
        monkeypatch.setattr(BLOCK, size)
        assert_same(read(), whole)


def test_sampling_first_gives_what_computing_everything_would(fleet):
    observed = fleet.model.observe(fleet.slices)
    assert_same(odograph.BehaviourModel(SAMPLED).fit_observed([observed]), fleet.model)
    assert_same(fleet.model.report(fleet.slices), fleet.model.report(fleet.slices, fleet.features))
    params = SelectionParams(ranking_rows=200, search_rows=100)
    assert_same(*(rank_features(data, params=params) for data in (fleet.slices, fleet.features)))


@pytest.mark.parametrize("seed", range(10))
def test_blocks_cover_every_group_once_and_are_small(monkeypatch, seed):
    rng = np.random.default_rng(seed)
    lengths, owner = rng.integers(0, 4, 60), rng.integers(0, 20, 60)
    table = Ragged(offsets_of(lengths), {"x": rng.random((lengths.sum(), 2))})
    monkeypatch.setattr(BLOCK, 10)
    parts, rows = zip(*in_blocks(table, table), strict=True)
    assert max(part.rows for part in parts) < 10 + lengths.max()
    assert_same([part["x"] for part in parts], [table["x"][own] for own in rows])
    assert_same(collect(parts, table.rows + 5), table)

    blocks = blocks_by(owner, lengths)
    assert sorted(np.concatenate(blocks)) == list(range(60))
    assert max(lengths[block].sum() for block in blocks) < 10 + np.bincount(owner, lengths).max()
    assert (np.diff(np.concatenate([np.unique(owner[block]) for block in blocks])) > 0).all()


@pytest.mark.parametrize("run", [slice(1, 3), slice(3, 1), slice(-2, None), slice(None, None, -2)])
def test_a_slice_takes_the_groups_that_it_would_of_a_list(run):
    table = Ragged([0, 2, 2, 5, 6], {"x": np.arange(6)})
    assert_same(table.take(run), table.take(np.arange(4)[run]))
