"""Cut a vehicle's stream of fixes into trips, by silences, ignition, stays and drivers.

Every decision rests on the fixes within `CONTEXT_S` of it. So cutting any stretch of a long stream,
with that much on either side, gives the trips that cutting all of it would.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from odograph.arrays import Bools, Ints
from odograph.cleaning.jumps import without_jumps, without_spikes
from odograph.cleaning.rounded_times import without_rounded_times
from odograph.cutting.breaks import breaks
from odograph.cutting.params import CutParams
from odograph.cutting.stays import between_stays, go_somewhere
from odograph.geo import distances_m
from odograph.ragged import Ragged

ROLLING_MPS = 1.0  # a device speed above this is creeping in a queue, not parked


class Cut(NamedTuple):
    """Trips, with a value of each array for each."""

    fixes: Ragged  # a group per trip
    stream: Ints  # that it was cut from
    arrived: Bools  # whether it ends at a destination, rather than where recording broke off
    set_aside: Ints  # how many of its fixes were wild

    @staticmethod
    def concat(parts: Sequence["Cut"]) -> "Cut":
        fixes, *arrays = zip(*parts, strict=True)
        return Cut(Ragged.concat(fixes), *map(np.concatenate, arrays))


def cut(streams: Ragged, forced: Bools, params: CutParams) -> Cut:
    """Cut each group of time-ordered fixes. `forced` marks fixes that no trip may run into."""
    begins, switched = breaks(streams, params)
    offsets = np.append(np.flatnonzero(begins | forced), streams.rows)
    runs = Ragged(offsets, streams.columns).assign(row=np.arange(streams.rows))
    runs = without_spikes(without_rounded_times(runs))
    active = (runs.optional("ignition") == 1) | (runs.optional("speed_mps") > ROLLING_MPS)
    pieces, stayed = between_stays(runs, active, params, float(params.idle_s))

    end = pieces.last("row")
    after = np.minimum(end + 1, streams.rows - 1)
    resumed = (after > end) & (streams.group[after] == streams.group[end])
    lat, lon = streams["lat"], streams["lon"]
    nearby = distances_m(lat[end], lon[end], lat[after], lon[after]) <= params.resume_m
    arrived = stayed | switched[end] | (resumed & nearby)

    trips = without_jumps(pieces)
    real = np.flatnonzero(go_somewhere(trips, params))
    set_aside = end - pieces.first("row") + 1 - trips.lengths
    fixes = trips.select(streams.columns).take(real)
    return Cut(fixes, streams.group[end[real]], arrived[real], set_aside[real])
