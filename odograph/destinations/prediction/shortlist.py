"""The few places that are worth describing, out of all that a driver has been to."""

import numpy as np

from odograph.arrays import Floats, Ints
from odograph.destinations.learning import END_LAT, END_LON, START_LAT, START_LON
from odograph.destinations.observations import LAT, LON
from odograph.destinations.prediction.memory import Memory
from odograph.geo import wrap_deg
from odograph.jit import kernel

CANDIDATES = 24
_DEPARTURE_WEIGHT = 0.05  # in a place's position: a receiver's first fix comes late
_ABSTENTIONS = 0.1  # so that a ballot with hardly any votes has little say


@kernel
def shortlist(memory: Memory, first: int, stop: int, votes: Floats) -> tuple[Ints, Floats]:
    """The places with most of the votes, and their positions by the trips `first:stop`."""
    weight, anchor = np.zeros(memory.places), np.zeros((memory.places, 2))
    shift = np.zeros((memory.places, 2))  # from the anchor, for the antimeridian's sake
    for t in range(first, stop):
        trip = memory.trips[t]
        for place, lat, lon, counts in (
            (memory.destination[t], trip[END_LAT], trip[END_LON], 1.0),
            (memory.source[t], trip[START_LAT], trip[START_LON], _DEPARTURE_WEIGHT),
        ):
            if place < 0:
                continue
            if weight[place] == 0:
                anchor[place, LAT], anchor[place, LON] = lat, lon
            weight[place] += counts
            shift[place, LAT] += counts * (lat - anchor[place, LAT])
            shift[place, LON] += counts * wrap_deg(lon - anchor[place, LON])

    support = np.zeros(memory.places)
    for column in range(votes.shape[1]):
        total = _ABSTENTIONS
        for place in range(memory.places):
            total += votes[place, column]
        for place in range(memory.places):
            support[place] += votes[place, column] / total

    chosen, centres = np.empty(CANDIDATES, np.int64), np.empty((CANDIDATES, 2))
    count = 0
    while count < CANDIDATES:
        best, most = -1, 0.0
        for place in range(memory.places):
            if support[place] > most and weight[place] > 0:
                best, most = place, support[place]
        if best < 0:
            break
        chosen[count], support[best] = best, 0.0
        for axis in (LAT, LON):
            centres[count, axis] = anchor[best, axis] + shift[best, axis] / weight[best]
        count += 1
    return chosen[:count], centres[:count]
