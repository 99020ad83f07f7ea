"""The cost of a call to the API."""

import numpy as np

from benchmarks import harness
from benchmarks.interfaces import Cost

MOST_REPEATS, ENOUGH_S = 9, 0.25  # a slow call is repeated only once


def cost_of(api, call, *, again=True):
    """The first call's time, the median of later ones, and the API process's peak memory."""
    return costs_in_turn([api], [call], again=again)[0]


def costs_in_turn(apis, calls, *, again=True):
    """The same for a call to each of several servers. They take turns, so noise hits all alike."""
    pids = [api.server.process.pid for api in apis]
    for pid in pids:
        harness.reset_peak_memory(pid)

    def one_round():
        return [harness.timed(call)[1] for call in calls]

    first_s, rounds_s = one_round(), []
    if not again:
        return [Cost(s, harness.memory_mb(pid=pid)) for s, pid in zip(first_s, pids, strict=True)]
    while len(rounds_s) < MOST_REPEATS and np.sum(rounds_s) < ENOUGH_S:
        rounds_s.append(one_round())
    peaks_mb = [harness.memory_mb(pid=pid) for pid in pids]
    return list(map(Cost, np.median(rounds_s, axis=0), peaks_mb, first_s))
