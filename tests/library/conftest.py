import pytest

import odograph
from odograph.roads.graph import Roads
from odograph.simulation import grid_ways, simulate_fleet


@pytest.fixture(scope="session")
def roads():
    return Roads.build(grid_ways(10))


@pytest.fixture(scope="session")
def fixes(roads):
    return simulate_fleet(roads, drivers=3, days=2, interval_s=1, distance_m=900)


@pytest.fixture(scope="session")
def trips(fixes):
    return odograph.read_trajectories(fixes)


@pytest.fixture(scope="session")
def matched(roads, trips):
    return odograph.match(roads, trips)
