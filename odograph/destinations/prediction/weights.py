"""The fitted part of prediction. It holds no position, and serves every driver."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from odograph.archive import Contents, Stored
from odograph.arrays import Floats, Floats32, Ints
from odograph.destinations.network import (
    QUANTILES,
    Network,
    Schedule,
    arrays_of,
    averaged,
    fit_quantiles,
    initial,
    networks_in,
    softmax,
    train,
)
from odograph.destinations.prediction.answers import RADIUS_M
from odograph.destinations.prediction.examples import Examples
from odograph.destinations.prediction.features import FEATURES, USUAL_TIME
from odograph.destinations.underway import SOON_S
from odograph.errors import InputError

DEFAULT_FILE = Path(__file__).with_name("default.weights")

# A fit from scratch averages several networks, since one alone is over- or underconfident by luck.
MEMBERS, HIDDEN = 3, 32
FROM_SCRATCH = Schedule(epochs=10, rate=0.006, decay=0.3)
ADAPTING = Schedule(epochs=4, rate=0.002, decay=0.0)
_SAMPLE = 4000  # about this many examples set the ranges of a new network


@dataclass(frozen=True, eq=False)
class PredictionWeights(Stored):
    KIND = "set of prediction weights"
    FORMAT = 2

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
        """By the likelihood of where the trips ended, and the pinball loss of when."""
        rng = np.random.default_rng(seed)
        likelihoods = examples.likelihoods()
        absent = np.where(examples.present(), 0, -np.inf).astype(np.float32)
        reached, features, target = arrivals(examples)
        if not reached.size:
            raise InputError("too_few_trips", "No trip ends at a known place. Give more trips.")

        def misplaced(logits: Floats32, batch: Ints) -> Floats32:
            before = softmax(logits[..., 0] + absent[batch])
            after = before * likelihoods[batch]
            return (before - after / after.sum(1, keepdims=True)).astype(np.float32)

        if start:
            return cls(
                train(start.ranker, examples.features, misplaced, rng, ADAPTING),
                fit_quantiles(start.timer, features, target, rng, ADAPTING),
            )
        sample = examples.features[:: 1 + len(absent) // _SAMPLE].reshape(-1, len(FEATURES))
        rankers = [
            train(initial(sample, HIDDEN, 1, rng), examples.features, misplaced, rng, FROM_SCRATCH)
            for _ in range(MEMBERS)
        ]
        timer = initial(features, HIDDEN, QUANTILES.size, rng)
        return cls(averaged(rankers), fit_quantiles(timer, features, target, rng, FROM_SCRATCH))

    def probabilities(self, examples: Examples) -> Floats:
        """Of each row of each example; 0 in the padding."""
        return softmax(
            np.where(examples.present(), self.ranker(examples.features)[..., 0], -np.inf)
        )

    def log_loss(self, examples: Examples) -> float:
        """Of where the trips ended, measured from that of a sure guess of the very spot."""
        likelihood = (self.probabilities(examples) * examples.likelihoods()).sum(1)
        return float(-np.log(likelihood).mean())

    def remaining_s(self, features: Floats32) -> Floats:
        """The `QUANTILES` of the time still to drive, for each row."""
        logarithm = np.sort(self.timer(features)) + features[:, USUAL_TIME, None]
        return np.maximum(np.exp(logarithm, dtype=np.float64) - SOON_S, 0)

    def contents(self) -> Contents:
        return Contents({"features": FEATURES}, arrays_of(ranker=self.ranker, timer=self.timer))

    @classmethod
    def restore(cls, contents: Contents) -> Self:
        if tuple(contents.meta["features"]) != FEATURES:
            raise InputError("other_features", "Another release fitted these weights. Refit them.")
        return cls(*networks_in(contents.arrays, "ranker", "timer"))

    @classmethod
    def upgrade(cls, contents: Contents, format: int) -> Self:
        """Format 1 lacked the last features, so its networks give them no weight."""
        meta, arrays = contents.meta, dict(contents.arrays)
        added = FEATURES[len(meta["features"]) :]
        for name, array in arrays.items():
            if name.endswith((".low", ".high", ".inner")):
                arrays[name] = np.pad(array, [(0, len(added)), (0, 0)][: array.ndim])
        return cls.restore(Contents({"features": (*meta["features"], *added)}, arrays))


def arrivals(examples: Examples) -> tuple[Ints, Floats32, Floats32]:
    """The examples that ended near a listed place, that place's features, and the timer's target.

    Of several such places it is the best supported, since an answer would be named after that one.
    """
    near = examples.misses_m <= RADIUS_M
    reached = np.flatnonzero(near.any(1))
    features = examples.features[reached, near[reached].argmax(1)]
    target = np.log(SOON_S + examples.remaining_s[reached]) - features[:, USUAL_TIME]
    return reached, features, target.astype(np.float32)
