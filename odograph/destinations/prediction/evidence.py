"""The evidence for one prediction. Its steps are shared by serving, training and evaluation."""

from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from odograph.arrays import Floats, Floats32, Ints
from odograph.destinations.observations import TIME, observe
from odograph.destinations.params import DriverParams
from odograph.destinations.prediction.features import (
    describe_arrivals,
    describe_places,
    describe_trip,
)
from odograph.destinations.prediction.memory import Memory
from odograph.destinations.prediction.overlap import DRIVEN_M, SINCE_KNOWN_M, compare
from odograph.destinations.prediction.shortlist import shortlist
from odograph.destinations.prediction.votes import vote
from odograph.ragged import Ragged

REMEMBERED_TRIPS = 1000  # older ones hardly count, and would only slow each prediction
_ASTRAY_M = 300.0
_ARRIVED = np.ones(1, np.bool_)


class Underway(NamedTuple):
    rows: Floats  # its observations so far
    now: Floats  # its latest fix, as an observation
    local_s: float  # its start on the local clock

    @staticmethod
    def of(fixes: Ragged, params: DriverParams, zone: str) -> "Underway":
        rows = observe(fixes, _ARRIVED, params).rows  # its key-off is the latest fix
        began_s = float(rows[0, TIME])
        # For a single time, `local_seconds` would take as long as the rest of the prediction.
        shift = datetime.fromtimestamp(began_s, ZoneInfo(zone)).utcoffset()
        return Underway(rows[:-1], rows[-1], began_s + (shift.total_seconds() if shift else 0.0))


class Evidence(NamedTuple):
    places: Ints
    centres: Floats
    features: Floats32  # a row for each of `places`, and one for elsewhere
    at: Floats  # the probability of being at each node
    chain: Floats  # the probability of each edge, for trips like this one
    on_known_road: bool  # or still near its start


def gather(memory: Memory, trips_known: int, trip: Underway) -> Evidence:
    """Only the first `trips_known` trips count, so one memory serves for any moment of its past."""
    first, stop = max(0, trips_known - REMEMBERED_TRIPS), trips_known
    rows, now, local_s = trip
    by_trip, by_place, overall, at = compare(memory, first, stop, rows)
    weights, votes, chain = vote(memory, first, by_trip, at, rows, local_s)
    places, centres = shortlist(memory, first, stop, votes)
    features = describe_trip(memory, stop, rows, now, local_s, overall, votes, places)
    listed = (places, centres, features)
    describe_places(memory, first, stop, rows, now, overall[DRIVEN_M], by_place, *listed)
    describe_arrivals(memory, first, now[TIME] - rows[0, TIME], now, by_trip, weights, *listed)
    return Evidence(places, centres, features, at, chain, overall[SINCE_KNOWN_M] < _ASTRAY_M)
