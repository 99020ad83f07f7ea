"""The compact stored form of what is learned: 24 bytes a state and 10 a visit."""

from collections.abc import Mapping

import numpy as np

from odograph.arrays import Array, Floats
from odograph.destinations.learning import Learned
from odograph.destinations.observations import HEADING
from odograph.destinations.states import COUNT, STATE_COLUMNS
from odograph.destinations.walks import Walks

_PER_DEGREE = 1e7
# Heading, the dead-reckoning share, and four variances, scaled into the range of a half float.
_UNITS = np.array([1, 1, 1e3, 1e3, 1e3, 1])


def pack(known: Learned) -> dict[str, Array]:
    states = np.concatenate([known.roads, known.places])
    return {
        "position": np.rint(states[:, :HEADING] * _PER_DEGREE).astype(np.int32),
        "shape": (states[:, HEADING:COUNT] / _UNITS).astype(np.float16),
        "count": states[:, COUNT].astype(np.float32),
        "trips": known.trips,
        "offsets": known.walks.offsets,
        "node": known.walks.node,
        "dwell": np.minimum(known.walks.dwell, 65535).astype(np.uint16),
        "elapsed_s": known.walks.elapsed_s,
    }


def unpack(arrays: Mapping[str, Array], places: int) -> Learned:
    """Every array is a fresh copy, so that kernels see one signature, however it was loaded."""
    states = np.empty((len(arrays["count"]), STATE_COLUMNS))
    states[:, :HEADING] = arrays["position"] / _PER_DEGREE
    states[:, HEADING:COUNT] = arrays["shape"] * _UNITS
    states[:, COUNT] = arrays["count"]
    dwell = arrays["dwell"].astype(np.int32)
    walks = Walks(
        arrays["offsets"].copy(), arrays["node"].copy(), dwell, arrays["elapsed_s"].copy()
    )
    roads = len(states) - places
    return Learned(states[:roads], states[roads:], arrays["trips"].copy(), walks)


def place_positions(arrays: Mapping[str, Array], places: int) -> Floats:
    return arrays["position"][len(arrays["position"]) - places :] / _PER_DEGREE
