"""A match's edges as how they differ from its path, which is hardly at all."""

import numpy as np

from odograph.arrays import Array, Ints
from odograph.ragged import Ragged

_OF_ROAD = {
    "way_id": "i8",
    "limit_mps": "i4",
    "limit_source": "i1",
    "road_class": "i1",
    "flags": "i1",
    "part": "i4",
}
_TIMED = {"entry_s": "f8", "speed_mps": "f4"}
LAYOUT = _OF_ROAD | _TIMED | dict.fromkeys(("point", "beyond_cm", "longer_cm"), "i8")
_TRIP_SHIFT = 40  # puts each trip's centimetres after those of the last, on one axis


def against_path(edges: Ragged, path: Ragged) -> Ragged:
    """The columns of `LAYOUT`. Of a road, those are the bits that differ from the path's."""
    path_cm, entry_cm = _cm(path["distance_m"]), _cm(edges["distance_m"])
    axis = (path.group << _TRIP_SHIFT) + path_cm
    at = axis.searchsorted((edges.group << _TRIP_SHIFT) + entry_cm, "right") - 1
    return edges.select(_TIMED).assign(
        point=at - path.offsets[edges.group],
        beyond_cm=entry_cm - path_cm[at],
        longer_cm=_cm(edges["length_m"]) - _until_next(entry_cm, edges, path),
        **{n: edges[n].view(kind) ^ path[n][at].view(kind) for n, kind in _OF_ROAD.items()},
    )


def along_path(differences: Ragged, path: Ragged) -> Ragged:
    """The inverse of `against_path`."""
    at = differences["point"] + path.offsets[differences.group]
    entry_cm = differences["beyond_cm"] + _cm(path["distance_m"][at])
    length_cm = differences["longer_cm"] + _until_next(entry_cm, differences, path)
    roads = {n: differences[n] ^ path[n][at].view(kind) for n, kind in _OF_ROAD.items()}
    return differences.select(_TIMED).assign(
        distance_m=entry_cm / 100,
        length_m=(length_cm / 100).astype(np.float32),
        **{name: bits.view(path[name].dtype) for name, bits in roads.items()},
    )


def _cm(metres: Array) -> Ints:
    return np.rint(np.multiply(metres, 100, dtype=np.float64)).astype(np.int64)


def _until_next(entry_cm: Ints, edges: Ragged, path: Ragged) -> Ints:
    """From each edge's entry to the next one's, or to the end of the path."""
    exit_cm, driven = np.roll(entry_cm, -1), edges.lengths > 0
    exit_cm[edges.offsets[1:][driven] - 1] = _cm(path.last("distance_m")[driven])
    return exit_cm - entry_cm
