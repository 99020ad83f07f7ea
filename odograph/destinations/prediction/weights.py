"""The fitted part of prediction. It holds no position, and serves every driver."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from odograph.archive import Contents, Stored
from odograph.arrays import Floats, Floats32, Ints
from odograph.destinations.prediction.answers import RADIUS_M
from odograph.destinations.prediction.examples import Examples
from odograph.destinations.prediction.features import FEATURES, SOON_S, USUAL_TIME
from odograph.destinations.prediction.network import (
    Network,
    Schedule,
    averaged,
    initial,
    softmax,
    train,
)
from odograph.errors import InputError

DEFAULT_FILE = Path(__file__).with_name("default.weights")
QUANTILES = np.array([0.1, 0.5, 0.9], np.float32)

# A fit from scratch averages several networks, since one alone is over- or underconfident by luck.
MEMBERS, HIDDEN = 3, 32
FROM_SCRATCH = Schedule(epochs=10, rate=0.006, decay=0.6)
ADAPTING = Schedule(epochs=4, rate=0.002, decay=0.0)
_SAMPLE = 4000  # about this many examples set the ranges of a new network
_RUNS = 200  # of consecutive examples; every fourth is held out to set the intervals


@dataclass(frozen=True, eq=False)
class PredictionWeights(Stored):
    KIND = "set of prediction weights"

    ranker: Network  # gives each place's logit
    timer: Network  # and the `QUANTILES` of the time to it

    @staticmethod
    @cache
    def default() -> "PredictionWeights":
        """Those that ship with odograph."""
        return PredictionWeights.load(DEFAULT_FILE)

    @classmethod
    def fit(
        cls,
        examples: Examples,
        *,
        start: "PredictionWeights | None" = None,
        seed: int = 0,
    ) -> Self:
        """By the cross-entropy of where the trips ended, and the pinball loss of when."""
        rng = np.random.default_rng(seed)
        labels = examples.labels()
        absent = np.where(examples.present(), 0, -np.inf).astype(np.float32)
        reached, features, target = arrivals(examples)
        if not reached.size:
            raise InputError("too_few_trips", "No trip ends at a known place. Give more trips.")

        def misplaced(logits: Floats32, batch: Ints) -> Floats32:
            return (softmax(logits[..., 0] + absent[batch]) - labels[batch]).astype(np.float32)

        if start:
            return cls(
                train(start.ranker, examples.features, misplaced, rng, ADAPTING),
                _fit_timer(features, target, start.timer, ADAPTING, rng),
            )
        sample = examples.features[:: 1 + len(labels) // _SAMPLE].reshape(-1, len(FEATURES))
        rankers = [
            train(initial(sample, HIDDEN, 1, rng), examples.features, misplaced, rng, FROM_SCRATCH)
            for _ in range(MEMBERS)
        ]
        timer = initial(features, HIDDEN, QUANTILES.size, rng)
        return cls(averaged(rankers), _fit_timer(features, target, timer, FROM_SCRATCH, rng))

    def probabilities(self, examples: Examples) -> Floats:
        """Of each row of each example; 0 in the padding."""
        return softmax(
            np.where(examples.present(), self.ranker(examples.features)[..., 0], -np.inf)
        )

    def log_loss(self, examples: Examples) -> float:
        log_probability = np.log(self.probabilities(examples) + 1e-300)
        return float(-(examples.labels() * log_probability).sum(1).mean())

    def remaining_s(self, features: Floats32) -> Floats:
        """The `QUANTILES` of the time still to drive, for each row."""
        logarithm = np.sort(self.timer(features)) + features[:, USUAL_TIME, None]
        return np.maximum(np.exp(logarithm, dtype=np.float64) - SOON_S, 0)

    def contents(self) -> Contents:
        networks = {"ranker": self.ranker, "timer": self.timer}
        arrays = {
            f"{name}.{part}": array
            for name, net in networks.items()
            for part, array in net._asdict().items()
        }
        return Contents({"features": FEATURES}, arrays)

    @classmethod
    def restore(cls, contents: Contents) -> Self:
        if tuple(contents.meta["features"]) != FEATURES:
            raise InputError("other_features", "Another release fitted these weights. Refit them.")
        return cls(
            *(
                Network(*(contents.arrays[f"{name}.{part}"] for part in Network._fields))
                for name in ("ranker", "timer")
            )
        )


def arrivals(examples: Examples) -> tuple[Ints, Floats32, Floats32]:
    """The examples that ended near a listed place, that place's features, and the timer's target.

    Of several such places it is the best supported, since an answer would be named after that one.
    """
    near = examples.misses_m() <= RADIUS_M
    reached = np.flatnonzero(near.any(1))
    features = examples.features[reached, near[reached].argmax(1)]
    target = np.log(SOON_S + examples.remaining_s[reached]) - features[:, USUAL_TIME]
    return reached, features, target.astype(np.float32)


def _fit_timer(
    features: Floats32,
    target: Floats32,
    start: Network,
    schedule: Schedule,
    rng: np.random.Generator,
) -> Network:
    """Intervals come out too narrow for trips not seen, so some are held out to set them."""
    # Examples come in the order of their trips, so runs of them keep a trip on one side.
    held = np.arange(target.size) * _RUNS // target.size % 4 == 3
    taught = target[~held]

    def mistimed(quantiles: Floats32, batch: Ints) -> Floats32:
        return (quantiles > taught[batch, None, None]) - QUANTILES

    timer = train(start, features[~held, None], mistimed, rng, schedule)
    misses = target[held, None] - timer(features[held])
    for k, quantile in enumerate(QUANTILES if held.any() else ()):
        timer.bias[k] += np.quantile(misses[:, k], quantile)
    return timer
