"""Past trips vote for places, each with several weights: one for each way of being alike."""

import math

import numpy as np

from odograph.arrays import Floats
from odograph.destinations.learning import END_LAT, END_LON, END_S, START_LAT, START_LON, START_S
from odograph.destinations.observations import LAT, LON
from odograph.destinations.prediction.absorption import absorb, transitions
from odograph.destinations.prediction.likeness import alike_in_time, nearness
from odograph.destinations.prediction.memory import Memory
from odograph.destinations.prediction.overlap import HERE, OPPOSED, SHARED, SHARED_LATELY
from odograph.jit import kernel
from odograph.units import DAY_S

# In the order of `_weights`. The last few vote for where a trip came from: the way back.
BALLOTS = (
    "all",
    "recent",
    "very_recent",
    "same_start",
    "same_hour",
    "same_minutes",
    "same_weekday",
    "same_start_and_hour",
    "passed_here",
    "same_route",
    "same_route_lately",
    "same_start_and_here",
    "same_road_and_hour",
    "most_alike",
    "any_source",
    "source_of_trips_to_start",
    "source_of_oncoming_trips",
)
CHAINS = ("plain_chain", "augmented_chain", "alike_chain")
VOTES = (*BALLOTS, *CHAINS)
ALL, RECENT, SAME_START, MOST_ALIKE, _FIRST_BACKWARD = map(
    BALLOTS.index, ("all", "recent", "same_start", "most_alike", "any_source")
)
_BALLOTS, _VOTES = len(BALLOTS), len(VOTES)
# For each of `CHAINS`: the ballot that weighs its trips, and the visits that the one before counts.
_CHAINS = ((RECENT, 0.0), (SAME_START, 1.0), (MOST_ALIKE, 0.3))


@kernel
def _weights(memory: Memory, first: int, by_trip: Floats, rows: Floats, local_s: float) -> Floats:
    """(ballots, trips). These are only features: the fitted weights decide what each is worth."""
    weights = np.empty((_BALLOTS, len(by_trip)))
    lat, lon = rows[0, LAT], rows[0, LON]
    trips, latest_s = memory.trips, memory.trips[first + len(by_trip) - 1, END_S]
    for t in range(len(by_trip)):
        k = first + t
        # Age counts from the latest trip known, so a pause in the data changes nothing.
        age_days = max(0.0, latest_s - trips[k, START_S]) / DAY_S
        recent = 1 / (1 + age_days / 30)
        start = nearness(lat, lon, trips[k, START_LAT], trips[k, START_LON])
        hour, minutes, weekly, time = alike_in_time(local_s, memory.local_s[k])
        here = 1.0 if by_trip[t, HERE] > 0 else 0.0
        shared, lately = by_trip[t, SHARED], by_trip[t, SHARED_LATELY]
        route = math.exp(3 * (shared + lately - 2)) * (0.3 + 0.7 * here) if len(rows) > 1 else 1.0
        for ballot, weight in enumerate(
            (
                1 / recent,
                1.0,
                1 / (1 + age_days / 7) ** 2 / recent,
                start,
                hour,
                minutes,
                weekly,
                start * hour,
                here,
                shared**4,
                lately**4,
                start * here,
                lately**2 * hour,
                route * (0.15 + start) * time,
                1.0,
                nearness(lat, lon, trips[k, END_LAT], trips[k, END_LON]) * (0.3 + hour),
                by_trip[t, OPPOSED] ** 2,
            )
        ):
            weights[ballot, t] = recent * weight
    return weights


@kernel
def vote(
    memory: Memory, first: int, by_trip: Floats, at: Floats, rows: Floats, local_s: float
) -> tuple[Floats, Floats, Floats]:
    """Each trip's weights, each place's votes (`BALLOTS`, then `CHAINS`), and the last chain.

    The chain of the most alike trips backs off to the start-augmented one, and that to the plain.
    A trip that has not yet met a known road is put `at` the sources near its start.
    """
    weights = _weights(memory, first, by_trip, rows, local_s)
    votes = np.zeros((memory.places, _VOTES))
    located, starts = 0.0, 0.0
    for t in range(len(by_trip)):
        located, starts = located + by_trip[t, HERE], starts + weights[SAME_START, t]
        for ballot in range(_BALLOTS):
            place = (memory.destination if ballot < _FIRST_BACKWARD else memory.source)[first + t]
            if place >= 0:
                votes[place, ballot] += weights[ballot, t]
    if located == 0:
        for t in range(len(by_trip)):
            at[memory.node[memory.offsets[first + t]]] += weights[SAME_START, t] / (starts + 0.01)
    chain = np.zeros(memory.sibling.size)
    for k, (ballot, backoff) in enumerate(_CHAINS):
        chain = transitions(memory, first, weights[ballot], chain, backoff)
        absorbed = absorb(memory, chain, at)
        for place in range(memory.places):
            votes[place, _BALLOTS + k] = absorbed[place]
    return weights, votes, chain
