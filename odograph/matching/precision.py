"""Round a match to about a centimetre. More digits are noise, which is costly to store."""

import numpy as np

from odograph.arrays import Array
from odograph.jit import bare_helper, bare_kernel


@bare_helper
def _rounded(value: float, scale: float) -> float:
    return np.rint(value * scale) / scale


@bare_kernel
def round_rows(fixes: Array, path: Array, edges: Array) -> None:
    """In place, in the records of a `Block`."""
    for fix in fixes:
        if fix["way_id"] >= 0:  # any other keeps its own position
            fix["lat"], fix["lon"] = _rounded(fix["lat"], 1e7), _rounded(fix["lon"], 1e7)
        fix["distance_m"] = _rounded(fix["distance_m"], 100.0)
        fix["offset_m"] = _rounded(fix["offset_m"], 10.0)
        fix["road_distance_m"] = _rounded(fix["road_distance_m"], 10.0)
        fix["confidence"] = _rounded(fix["confidence"], 1000.0)
    for point in path:
        point["lat"], point["lon"] = _rounded(point["lat"], 1e7), _rounded(point["lon"], 1e7)
        point["distance_m"] = _rounded(point["distance_m"], 100.0)
    for edge in edges:
        edge["entry_s"] = _rounded(edge["entry_s"], 1000.0)
        edge["distance_m"] = _rounded(edge["distance_m"], 100.0)
        edge["length_m"] = _rounded(edge["length_m"], 100.0)
        edge["speed_mps"] = _rounded(edge["speed_mps"], 100.0)
