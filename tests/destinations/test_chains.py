"""Absorption and routes, against dense algebra on the paper's full matrix."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.sparse.csgraph import floyd_warshall

from odograph.destinations import DriverModel, DriverParams, chains, queries
from odograph.errors import InputError
from odograph.trajectories import Trajectories
from tests.destinations import town


def dense_chain(model, source=None):
    """The posterior mode of the transitions, self-transitions included, and the visits."""
    known, walks = model.known, model.known.walks
    counts, visits = np.zeros((known.nodes, known.nodes)), np.zeros(known.nodes)
    for first, stop in pairwise(walks.offsets):
        if source is None or walks.node[first] == len(known.roads) + 2 * source:
            np.add.at(visits, walks.node[first:stop], 1)
            for a, b in pairwise(np.repeat(walks.node[first:stop], walks.dwell[first:stop])):
                counts[a, b] += 1
    arrives = model.kinds_of(np.arange(known.nodes)) == "destination"
    for _ in range(known.nodes):
        arrives = arrives | (counts @ arrives > 0)
    mode = np.maximum(counts + model.params.concentration - 1, 0) * arrives
    return mode / np.maximum(mode.sum(1, keepdims=True), 1e-300), visits


def dense_absorption(model, source=None):
    theta, visits = dense_chain(model, source)
    return np.linalg.inv(np.eye(len(theta)) - theta)[:, len(model.known.roads) + 1 :: 2], visits


def served(model, node, source, chain):
    found = model.chains.absorption(node, source, chain)
    assert (np.diff(found.probability) <= 0).all()
    return np.bincount(found.places, found.probability, len(model.known.places))


@pytest.mark.parametrize(("seed", "most_cells"), [(0, 10**6), (1, 10**6), (2, 0)])
def test_absorption_agrees_with_a_dense_solve(seed, most_cells, monkeypatch):
    monkeypatch.setattr(chains, "MOST_CELLS", most_cells)
    monkeypatch.setattr(queries, "_COLUMNS_AT_ONCE", 3)
    model = DriverModel(DriverParams(concentration=0.4)).fit(town.wanderings(seed))
    plain, _ = dense_absorption(model)
    by_source = {s: dense_absorption(model, s) for s in set(model.known.ends()[0].tolist())}
    likeliest = {c: model.chains.likeliest_places(None, c)[1] for c in ("plain", "augmented")}
    assert set(plain.sum(1).round(9)) == {0, 1}
    for node in range(len(model.known.roads)):
        assert served(model, node, None, "plain") == pytest.approx(plain[node])
        for source, (own, _) in by_source.items():
            expected = own[node] if own[node].sum() > 0.5 else plain[node]
            assert served(model, node, source, "augmented") == pytest.approx(expected)
        mixed = sum(own[node] * visits[node] for own, visits in by_source.values())
        if mixed.sum() > 0.5:
            assert served(model, node, None, "augmented") == pytest.approx(mixed / mixed.sum())
            assert likeliest["augmented"][node] == pytest.approx(mixed.max() / mixed.sum())
            assert likeliest["plain"][node] == pytest.approx(plain[node].max())


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_routes_are_shortest_paths_in_log_probability(preset):
    model = DriverModel(preset=preset).fit(town.wanderings(3))
    theta, _ = dense_chain(model)
    if preset == "default":
        np.fill_diagonal(theta, 0)
        theta /= np.maximum(theta.sum(1, keepdims=True), 1e-300)
    cost = floyd_warshall(np.where(theta > 0, 1e-7 - np.log(np.maximum(theta, 1e-300)), 0))
    for start, goal in np.random.default_rng(0).integers(len(theta), size=(200, 2)).tolist():
        path = model.chains.route(start, goal, None, "plain")
        assert -path.log_probability == pytest.approx(cost[start, goal], abs=1e-4)
        if path.nodes.size:
            assert (path.nodes[0], path.nodes[-1]) == (start, goal)
            steps = theta[path.nodes[:-1], path.nodes[1:]]
            assert np.log(steps).sum() == pytest.approx(path.log_probability)


@pytest.fixture(scope="module")
def model():
    trips = [town.drive(town.TO_WORK, day) for day in range(6)]
    trips += [town.drive(town.GYM_TO_SHOP, day, 18) for day in range(2)]
    return DriverModel(DriverParams(concentration=1)).fit(Trajectories.concat(trips))


def test_the_source_tells_shared_roads_apart(model):
    shared, gym = town.state_at(model, (2000, 0)), town.state_at(model, town.GYM, "source")
    plain = model.absorption(shared, chain="plain")
    assert plain["probability"].tolist() == pytest.approx([0.75, 0.25], abs=0.03)
    (only,) = model.absorption(shared, gym).itertuples()
    assert town.metres_from(town.SHOP, only.lat, only.lon) < 20
    assert set(model.likeliest_destinations(gym)["destination"]) == {only.destination}
    route = model.route(shared, only.destination, gym)
    assert route.probability > model.route(shared, only.destination).probability > 0

    trip = town.drive(town.GYM_TO_SHOP, 9)
    for chain, least in (("augmented", 1), ("plain", 0.25)):
        along = model.absorption_along(trip, chain).query("destination == @only.destination")
        assert along["probability"].min() == pytest.approx(least, abs=0.03)


def test_a_state_entered_twice_gives_its_answer_twice(model):
    along = model.absorption_along(town.drive([*town.TO_WORK[:2], *town.TO_WORK]), "plain")
    assert along.groupby("state")["step"].nunique().max() == 2
    for state, rows in along.groupby("state"):
        own = model.absorption(state, chain="plain").set_index("destination")["probability"]
        expected = own.reindex(rows["destination"], fill_value=0)
        assert rows["probability"].tolist() == pytest.approx(expected.tolist())


def test_bad_questions_are_refused(model):
    for ask in (
        lambda: model.absorption(-1),
        lambda: model.absorption(len(model.known.roads)),
        lambda: model.absorption(0, source=1),
        lambda: model.absorption(0, chain="other"),
        lambda: model.absorption(town.state_at(model, town.WORK, "destination"), chain="other"),
        lambda: model.absorption_along(town.drive(town.TO_WORK), most=-1),
        lambda: DriverParams(concentration=0),
        lambda: DriverModel(preset="other"),
        lambda: DriverModel(timezone="Mars/Olympus"),
    ):
        with pytest.raises(InputError):
            ask()
