"""Find the fixes of a second source that rounds its times to the minute.

Among a finer source's fixes, each of them lies up to a minute's drive ahead or behind, so the track
would run to and fro.
"""

import numpy as np

from odograph.arrays import Bools, Floats, Ints
from odograph.geo import offset_m
from odograph.jit import kernel
from odograph.ragged import Ragged

MINUTE_S = 60.0
MISPLACED_M = 15.0  # nearer than this to the track at its time, a fix is in its place
EVIDENCE_S = 300.0  # two misplaced fixes this near in time show that there is such a source


def without_rounded_times(fixes: Ragged) -> Ragged:
    """Drop such fixes wherever finer ones cover their minute."""
    rounded = _rounded(fixes.offsets, fixes["time_s"], fixes["lat"], fixes["lon"])
    return fixes.where(~rounded) if rounded.any() else fixes


@kernel
def _rounded(offsets: Ints, time_s: Floats, lat: Floats, lon: Floats) -> Bools:
    rounded = np.zeros(time_s.size, np.bool_)
    for g in range(offsets.size - 1):
        low, high = offsets[g], offsets[g + 1]
        whole = np.floor(time_s[low:high] / MINUTE_S) * MINUTE_S == time_s[low:high]
        suspects, fine = low + np.flatnonzero(whole), low + np.flatnonzero(~whole)
        if suspects.size < 2 or fine.size < 2:
            continue
        fine_s = time_s[fine]
        covered, misplaced = np.zeros((2, suspects.size), np.bool_)
        for k, i in enumerate(suspects):
            after = np.searchsorted(fine_s, time_s[i])
            has_before = after > 0 and time_s[i] - fine_s[after - 1] < MINUTE_S
            has_after = after < fine.size and fine_s[after] - time_s[i] < MINUTE_S
            if not (has_before or has_after):
                continue
            a, b = fine[after - 1 if has_before else after], fine[after if has_after else after - 1]
            now_m = other_m = _from_step_m(i, a, b, lat, lon)
            if now_m > MISPLACED_M:
                first = max(np.searchsorted(fine_s, time_s[i] - MINUTE_S) - 1, 0)
                last = min(np.searchsorted(fine_s, time_s[i] + MINUTE_S), fine.size - 1)
                for j in range(first, last):
                    if fine_s[j + 1] - fine_s[j] < 2 * MINUTE_S:
                        other_m = min(other_m, _from_step_m(i, fine[j], fine[j + 1], lat, lon))
            misplaced[k] = other_m < 0.5 * now_m
            covered[k] = misplaced[k] or (has_before and has_after)
        shown_s = time_s[suspects[misplaced]]
        for i in suspects[covered]:
            earliest = np.searchsorted(shown_s, time_s[i] - EVIDENCE_S)
            rounded[i] = np.searchsorted(shown_s, time_s[i] + EVIDENCE_S, "right") - earliest >= 2
    return rounded


@kernel
def _from_step_m(i: int, a: int, b: int, lat: Floats, lon: Floats) -> float:
    """How far fix `i` is from the straight line between fixes `a` and `b`."""
    east, north = offset_m(lat[a], lon[a], lat[i], lon[i])
    step_east, step_north = offset_m(lat[a], lon[a], lat[b], lon[b])
    along = (east * step_east + north * step_north) / max(step_east**2 + step_north**2, 1e-9)
    along = min(max(along, 0.0), 1.0)
    return np.hypot(east - along * step_east, north - along * step_north)
