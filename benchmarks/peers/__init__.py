"""The matchers that ours is measured against."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import numpy as np

from benchmarks.fleets import PORTO_ROADS, porto_trips
from benchmarks.matching_sets import read_traces, trips_of
from benchmarks.peers.with_fastmm import Fastmm
from benchmarks.peers.with_osrm import Osrm
from benchmarks.peers.with_valhalla import Valhalla

PEERS = (Valhalla, Osrm, Fastmm)
FASTEST_ON_PORTO = Osrm  # the matching benchmark shows all three
READY_WITHIN_S = 300


def porto_fixes_per_cpu_second():
    """The rate of the fastest peer on Porto, at the faster of its settings."""
    return max(_porto_rates().values())


def side_by_side_seconds(traces, processes):
    """Wall time for that peer to match a file of Porto's trips, shared among processes.

    The clock starts once each has opened the roads and built its requests.
    """
    setting = max(_porto_rates(), key=_porto_rates().get)
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(processes, context) as pool:
        match = partial(_match_share, traces, setting, manager.Barrier(processes))
        starts_s, ends_s = zip(*pool.map(match, range(processes)), strict=True)
    return max(ends_s) - min(starts_s)


def _match_share(traces, setting, all_ready, number):
    trips, peer = read_traces(traces), FASTEST_ON_PORTO(PORTO_ROADS).use(setting)
    requests = peer.requests(trips.take(np.arange(number, len(trips), all_ready.parties)))
    peer.match(requests[0])
    all_ready.wait(READY_WITHIN_S)
    start_s = time.monotonic()
    for request in requests:
        peer.match(request)
    return start_s, time.monotonic()


@cache
def _porto_rates():
    """Fixes per CPU second at each setting, measured now, in about six seconds."""
    trips, peer = trips_of(porto_trips()), FASTEST_ON_PORTO(PORTO_ROADS)
    return {name: trips.fixes.rows / peer.use(name).match_all(trips)[1] for name in peer.SETTINGS}
