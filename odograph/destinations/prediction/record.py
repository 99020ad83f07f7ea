"""A driver's record: how well each trip followed from those before it.

It tells a rigid routine from a loose one and from a taxi's day, so that one set of weights is
calibrated for them all.
"""

import math

import numpy as np

from odograph.arrays import Floats, Ints, Ints32
from odograph.destinations.learning import END_LAT, END_LON, START_LAT, START_LON
from odograph.destinations.prediction.likeness import alike_in_time, nearness
from odograph.jit import kernel

# Each mark is from 0 to 1. The guess is the place that most trips from that start and hour went to.
MARKS = (
    "returns",  # to a place seen before. The rest are NaN for a trip that did not.
    "guessed",
    "foreseen",  # the share of those trips that went to its place
    "beat_the_odds",  # a half, if the guess was right as often as its share of the trips
    "punctual",
    "same_roads",
)
_MARKS = len(MARKS)
_LOOKING_BACK = 150  # trips


@kernel
def marks_of(
    trips: Floats,
    local_s: Floats,
    source: Ints32,
    destination: Ints32,
    offsets: Ints,
    node: Ints32,
) -> Floats:
    """A row of `MARKS` for each trip. `offsets` and `node` are the walks."""
    marks = np.full((len(trips), _MARKS), np.nan)
    places = 1 + max(source.max(), destination.max())
    visited, driven = np.zeros(places, np.bool_), np.zeros(1 + node.max(), np.bool_)
    votes = np.zeros(places)
    for t in range(len(trips)):
        trip, place, known = trips[t], destination[t], 0
        for visit in range(offsets[t], offsets[t + 1]):
            known, driven[node[visit]] = known + driven[node[visit]], True
        if place >= 0 and t > 0:
            marks[t, 0] = visited[place]
        if marks[t, 0] == 1:
            total, guess, punctual, earliest = 0.05, -1, 0.0, max(0, t - _LOOKING_BACK)
            for k in range(earliest, t):
                if destination[k] < 0:
                    continue
                then = trips[k]
                start = nearness(trip[START_LAT], trip[START_LON], then[START_LAT], then[START_LON])
                _, minutes, _, time = alike_in_time(local_s[t], local_s[k])
                weight = (0.03 + start) * time
                votes[destination[k]], total = votes[destination[k]] + weight, total + weight
                if guess < 0 or votes[destination[k]] >= votes[destination[guess]]:
                    guess = k
                if destination[k] == place and k >= t - _LOOKING_BACK // 10:
                    punctual = max(punctual, minutes)
            if guess >= 0:
                then = trips[guess]
                right = nearness(trip[END_LAT], trip[END_LON], then[END_LAT], then[END_LON])
                marks[t, 1], marks[t, 2] = right, votes[place] / total
                marks[t, 3] = (1 + right - votes[destination[guess]] / total) / 2
                marks[t, 4], marks[t, 5] = punctual, known / (offsets[t + 1] - offsets[t])
            for k in range(earliest, t):
                votes[destination[k]] = 0.0
        visited[source[t]] = True
        if place >= 0:
            visited[place] = True
    return marks


@kernel
def mean_mark(marks: Floats, mark: int, weights: Floats) -> float:
    """As log odds, from the latest trips, one for each weight. With none, the odds are even."""
    good, bad, first = 1.0, 1.0, len(marks) - weights.size
    for t in range(weights.size):
        value = marks[first + t, mark]
        if not math.isnan(value):
            good, bad = good + weights[t] * value, bad + weights[t] * (1 - value)
    return math.log(good / bad)
