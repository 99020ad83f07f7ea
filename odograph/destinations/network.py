"""A small neural network: a product of factors with fitted exponents, plus their interactions."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from odograph.arrays import Array, Floats, Floats32, Ints

QUANTILES = np.array([0.1, 0.5, 0.9], np.float32)
_RUNS = 200  # of consecutive examples; every fourth is held out to set the quantiles
_BATCH = 128
_CLIPPED_SHARE = 0.0005  # of each feature's values, at either end
_SAMPLE = 2000  # about this many examples set the features' scales
_WARM_UP_STEPS = 20
_MOMENTUM_GAIN, _POWER_GAIN = 0.1, 0.01  # 1 less Adam's two betas


class Schedule(NamedTuple):
    epochs: int
    rate: float
    decay: float


class Network(NamedTuple):
    """Inputs are clipped to the range seen in training, so that nothing is extrapolated."""

    low: Floats32
    high: Floats32
    inner: Floats32  # (features, outputs + hidden units): the first columns skip the hidden layer
    bias: Floats32
    outer: Floats32  # (hidden units, outputs)

    def __call__(self, features: Floats32) -> Floats32:
        first = np.minimum(np.maximum(features, self.low), self.high) @ self.inner + self.bias
        outputs = self.outer.shape[1]
        return first[..., :outputs] + np.maximum(first[..., outputs:], 0) @ self.outer


def initial(features: Floats32, hidden: int, outputs: int, rng: np.random.Generator) -> Network:
    """A random network that is scaled to these rows of features."""
    low, high = np.quantile(features, [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE], axis=0).astype(
        np.float32
    )
    mean, scale = _moments(np.clip(features, low, high))
    inner = rng.normal(0, features.shape[1] ** -0.5, (features.shape[1], outputs + hidden))
    inner[:, :outputs] = 0
    scaled = (inner / scale[:, None]).astype(np.float32)
    outer = rng.normal(0, 0.1 * hidden**-0.5, (hidden, outputs)).astype(np.float32)
    return Network(low, high, scaled, -mean @ scaled, outer)


def train(
    start: Network,
    features: Floats32,
    gradient: Callable[[Floats32, Ints], Floats32],
    rng: np.random.Generator,
    schedule: Schedule,
) -> Network:
    """AdamW with a rate that falls to zero. `features` is (examples, rows, features).

    `gradient(outputs, examples)` is that of the loss of those examples.
    """
    count, _, width = features.shape
    outputs = start.outer.shape[1]
    sample = features[:: 1 + count // _SAMPLE].reshape(-1, width)
    mean, scale = _moments(np.clip(sample, start.low, start.high))
    # Training works on standardised features, and the scales are folded back in at the end.
    weights = [start.inner * scale[:, None], start.bias + mean @ start.inner, start.outer.copy()]
    moments = [(np.zeros_like(w), np.zeros_like(w)) for w in weights]
    standard = np.clip(features, start.low, start.high)
    standard -= mean
    standard /= scale
    batches = [
        batch
        for _ in range(schedule.epochs)
        for batch in np.array_split(rng.permutation(count), -(-count // _BATCH))
    ]
    for step, batch in enumerate(batches, 1):
        inner, bias, outer = weights
        x = standard[batch].reshape(-1, width)
        first = x @ inner + bias
        hidden = np.maximum(first[:, outputs:], 0)
        predicted = (first[:, :outputs] + hidden @ outer).reshape(batch.size, -1, outputs)
        error = gradient(predicted, batch).reshape(-1, outputs).astype(np.float32) / batch.size
        back = np.concatenate([error, np.dot(error, outer.T) * (hidden > 0)], axis=1)
        pace = schedule.rate * min(step / _WARM_UP_STEPS, 1 - step / (len(batches) + 1))
        slopes = (x.T @ back, back.sum(0), hidden.T @ error)
        for weight, slope, (momentum, power) in zip(weights, slopes, moments, strict=True):
            momentum += _MOMENTUM_GAIN * (slope - momentum)
            power += _POWER_GAIN * (slope * slope - power)
            weight *= 1 - pace * schedule.decay * (weight.ndim > 1)
            size = np.sqrt(power / (1 - (1 - _POWER_GAIN) ** step))
            weight -= pace * momentum / (size + 1e-6)
    inner = weights[0] / scale[:, None]
    return start._replace(inner=inner, bias=weights[1] - mean @ inner, outer=weights[2])


def fit_quantiles(
    start: Network, features: Floats32, target: Array, rng: np.random.Generator, schedule: Schedule
) -> Network:
    """Train for the `QUANTILES` of a target.

    They come out too narrow for examples not seen, so some are held out to set them.
    """
    # Examples come in the order of their trips, so runs of them keep a trip on one side.
    held = np.arange(target.size) * _RUNS // target.size % 4 == 3
    taught = target[~held]

    def pinball_slope(quantiles: Floats32, batch: Ints) -> Floats32:
        return (quantiles > taught[batch, None, None]) - QUANTILES

    fitted = train(start, features[~held, None], pinball_slope, rng, schedule)
    misses = target[held, None] - fitted(features[held])
    for k, quantile in enumerate(QUANTILES if held.any() else ()):
        fitted.bias[k] += np.quantile(misses[:, k], quantile)
    return fitted


def arrays_of(**networks: Network) -> dict[str, Array]:
    """Named networks as they are stored."""
    return {
        f"{name}.{part}": array
        for name, network in networks.items()
        for part, array in network._asdict().items()
    }


def networks_in(arrays: Mapping[str, Array], *names: str) -> list[Network]:
    """The inverse of `arrays_of`."""
    return [Network(*(arrays[f"{name}.{part}"] for part in Network._fields)) for name in names]


def averaged(members: list[Network]) -> Network:
    """One network whose outputs are the mean of theirs. They must clip alike."""
    outputs = members[0].outer.shape[1]

    def merged(layers: list[Floats32]) -> Floats32:
        direct = np.mean([layer[..., :outputs] for layer in layers], axis=0)
        return np.concatenate([direct, *(layer[..., outputs:] for layer in layers)], axis=-1)

    return members[0]._replace(
        inner=merged([member.inner for member in members]),
        bias=merged([member.bias for member in members]),
        outer=np.concatenate([member.outer for member in members]) / np.float32(len(members)),
    )


def softmax(logits: Floats32) -> Floats:
    odds = np.exp(logits - logits.max(-1, keepdims=True), dtype=np.float64)
    return odds / odds.sum(-1, keepdims=True)


def _moments(rows: Floats32) -> tuple[Floats32, Floats32]:
    return rows.mean(0), np.maximum(rows.std(0), np.float32(0.1))
