"""Fit prediction weights: `python -m odograph.destinations TRACES OUT [--until 0.8]`."""

import argparse

import numpy as np

from odograph.cutting import read_trajectories
from odograph.destinations.fleet.weights import FleetWeights
from odograph.destinations.hmm import by_driver, in_time_order
from odograph.destinations.training import fit_own_weights


def main() -> None:
    parser = argparse.ArgumentParser("python -m odograph.destinations", description=__doc__)
    parser.add_argument("traces")
    parser.add_argument("out")
    parser.add_argument("--until", type=float, default=1.0, help="the share of each driver's trips")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if not 0 < args.until <= 1 or args.seed < 0:
        parser.error("--until must be above 0 and at most 1, and --seed 0 or more")
    drivers = [
        in_time_order(trips).take(np.arange(int(len(trips) * args.until)))
        for trips in by_driver(read_trajectories(args.traces))
    ]
    fit_own_weights([drivers], FleetWeights.default(), args.seed).save(args.out)


if __name__ == "__main__":
    main()
