"""The fleets that the shipped prediction weights are fitted on, and that fit.

`python -m benchmarks.destination_weights` fits both sets again, and overwrites the shipped files.
"""

import numpy as np

import odograph
from benchmarks import harness, routines
from odograph import simulation
from odograph.destinations.fleet import weights as fleet_weights
from odograph.destinations.hmm import by_driver
from odograph.destinations.prediction import weights as own_weights
from odograph.destinations.training import fit_fleet_weights, fit_own_weights
from odograph.geo import distances_m
from odograph.trajectories import Trajectories
from odograph.units import HOUR_S

RECORDED = {"VED": "ved", "taxis": "cabspotting", "Athens": "athens", "Porto": "porto"}
COMMUTERS = "simulated commuters"


def split(name):
    """The training and test fixes of a fleet, by the scorer's protocol."""
    scorer = harness.scorer("score_destinations")
    if name == COMMUTERS:
        return scorer.split(_commuters(drivers=24, days=40, seed=0))
    return scorer.split(scorer.load(harness.DATA / RECORDED[name] / "traces.csv.gz"))


def training_fleets():
    """For each name, the fleets that come from it. The simulated drivers are not those tested."""
    fleets = {name: [odograph.read_trajectories(split(name)[0])] for name in RECORDED}
    fleets[COMMUTERS] = simulated_fleets()
    return {name: [list(by_driver(trips)) for trips in own] for name, own in fleets.items()}


def simulated_fleets():
    regular = odograph.read_trajectories(_commuters(drivers=60, days=35, seed=1))
    pooled = odograph.read_trajectories(_commuters(drivers=24, days=50, seed=2))
    return [regular, _pool_cars(pooled, np.random.default_rng(0))]


def fit(fleets, without=None, share=1.0):
    """The fleet's weights and the driver's."""
    chosen = {name: own for name, own in fleets.items() if name != without}
    shared = fit_fleet_weights([fleet for own in chosen.values() for fleet in own], share=share)
    return shared, fit_drivers(chosen, shared, share)


def fit_drivers(fleets, shared, share=1.0):
    rng = np.random.default_rng(0)
    recorded = [fleet for name, own in fleets.items() if name != COMMUTERS for fleet in own]
    # Of the commuters, only the regular ones: the routines cover looser habits.
    simulated = [*fleets.get(COMMUTERS, [])[:1], routines.drivers(130)]
    simulated = [[_surprising(trips, rng) for trips in fleet] for fleet in simulated]
    return fit_own_weights(recorded, shared, share=share, simulated=simulated)


def _surprising(trips, rng):
    """A few trips swap hours with another from their start, so that only the road tells."""
    fixes = trips.fixes
    start_s, lat, lon = (fixes.first(name).copy() for name in ("time_s", "lat", "lon"))
    for one in np.flatnonzero(rng.random(len(trips)) < 0.02):
        other = rng.choice(np.flatnonzero(distances_m(lat[one], lon[one], lat, lon) < 150))
        start_s[[one, other]] = start_s[[other, one]]
    shift_s = (start_s - fixes.first("time_s"))[fixes.group]
    return Trajectories(trips.trips, fixes.assign(time_s=fixes["time_s"] + shift_s))


def _commuters(**options):
    return simulation.simulate_fleet(simulation.grid_ways(40), interval_s=30, **options)


def _pool_cars(trips, rng):
    """Looser habits: three drivers share a name, hours wander, and many trips go unrecorded."""
    trips = trips.take(rng.random(len(trips)) < 0.6)
    shift_s = rng.normal(0, 1.5 * HOUR_S, len(trips))[trips.fixes.group]
    fixes = trips.fixes.assign(time_s=trips.fixes["time_s"] + shift_s)
    pool = (trips.trips["driver_id"].factorize()[0] // 3).astype(str)
    return Trajectories(trips.trips.assign(driver_id=pool), fixes)


if __name__ == "__main__":
    for weights, module in zip(fit(training_fleets()), (fleet_weights, own_weights), strict=True):
        weights.save(module.DEFAULT_FILE)
