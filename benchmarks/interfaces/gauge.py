"""The cost of a call to the API."""

from statistics import median

from benchmarks import harness
from benchmarks.interfaces import Cost

LEAST_CALLS, MOST_CALLS = 7, 31
ENOUGH_S = 0.1  # once the least calls have been made


def cost_of(api, call, *, again=True):
    """The first call's time, the median of later ones, and the API process's peak memory."""
    pid = api.server.process.pid
    harness.reset_peak_memory(pid)
    _, first_s = harness.timed(call)
    if not again:
        return Cost(first_s, harness.memory_mb(pid=pid))
    times_s = []
    while len(times_s) < LEAST_CALLS or (sum(times_s) < ENOUGH_S and len(times_s) < MOST_CALLS):
        times_s.append(harness.timed(call)[1])
    return Cost(median(times_s), harness.memory_mb(pid=pid), first_s)
