"""Fit prediction weights: `python -m odograph.destinations TRACES OUT [--until 0.8]`."""

import argparse

import numpy as np

from odograph.cutting import read_trajectories
from odograph.destinations.evaluation import by_driver, replay
from odograph.destinations.hmm import in_time_order
from odograph.destinations.prediction.weights import PredictionWeights

MOST_MOMENTS, MOST_MOMENTS_PER_TRIP = 50_000, 10


def main() -> None:
    parser = argparse.ArgumentParser("python -m odograph.destinations", description=__doc__)
    parser.add_argument("traces")
    parser.add_argument("out")
    parser.add_argument("--until", type=float, default=1.0, help="the share of each driver's trips")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    drivers = [
        in_time_order(trips).take(np.arange(int(len(trips) * args.until)))
        for trips in by_driver(read_trajectories(args.traces))
    ]
    per_trip = min(MOST_MOMENTS_PER_TRIP, MOST_MOMENTS / max(1, sum(map(len, drivers))))
    examples, _ = replay(drivers, earlier_per_trip=per_trip, later_share=0, seed=args.seed)
    PredictionWeights.fit(examples, seed=args.seed).save(args.out)


if __name__ == "__main__":
    main()
