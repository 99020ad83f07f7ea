"""Trips that came with an id: cleaned, and split where they stop or fall silent for 30 minutes."""

import numpy as np

from odograph.arrays import Bools, Ints
from odograph.cleaning.jumps import without_coarse, without_jumps, without_spikes
from odograph.cleaning.rounded_times import without_rounded_times
from odograph.cutting.breaks import SLOWEST_REPORTS_S, split_at_long_silences
from odograph.cutting.params import LONGEST_WAIT_S, CutParams
from odograph.cutting.stays import between_stays, go_somewhere
from odograph.cutting.stream import Cut
from odograph.geo import distances_m
from odograph.ragged import Ragged


def given_trips(sent: Ragged, params: CutParams) -> Cut:
    """The trips in each group, which holds the fixes of one vehicle and trip id."""
    if not params.split_trip_ids:
        return _whole(sent, np.arange(len(sent)))
    spells, stream = split_at_long_silences(sent)
    pieces = _pieces(sent, spells, params)

    # A short trip that never gets anywhere is kept as it is, so that its id does not vanish.
    preceded, followed = _have_neighbours(sent, spells.offsets[:-1], spells.offsets[1:] - 1)
    idle = ~(preceded | followed)
    idle &= spells.last("time_s") - spells.first("time_s") <= SLOWEST_REPORTS_S
    idle[pieces.stream] = False
    pieces = pieces._replace(stream=stream[pieces.stream])
    return Cut.concat([pieces, _whole(spells.take(idle), stream[idle])]) if idle.any() else pieces


def _whole(sent: Ragged, stream: Ints) -> Cut:
    trips = without_jumps(_cleaned(without_coarse(sent, spare_trips=True)))
    return Cut(trips, stream, np.ones(len(sent), bool), sent.lengths - trips.lengths)


def _pieces(sent: Ragged, spells: Ragged, params: CutParams) -> Cut:
    """The stretches of moving. `spells` regroups the rows of `sent`, and numbers the streams."""
    fine = without_coarse(spells.assign(row=np.arange(sent.rows)), spare_trips=True)
    runs = _cleaned(split_at_long_silences(fine)[0])
    pieces, stayed = between_stays(runs, np.ones(runs.rows, bool), params, LONGEST_WAIT_S)
    trips = without_jumps(pieces)

    # Coarse fixes at either end of a spell count as set aside from the trip beside them.
    first, last = pieces.first("row"), pieces.last("row")
    spell = spells.offsets.searchsorted(first, "right") - 1
    first = np.where(first == fine.first("row")[spell], spells.offsets[spell], first)
    last = np.where(last == fine.last("row")[spell], spells.offsets[spell + 1] - 1, last)
    set_aside = last - first + 1 - trips.lengths

    preceded, followed = _have_neighbours(sent, first, last)
    lat, lon, after = sent["lat"], sent["lon"], last + followed
    nearby = distances_m(lat[last], lon[last], lat[after], lon[after]) <= params.resume_m

    # What a split leaves over is a trip only if it goes somewhere.
    real = ~(preceded | followed)
    real[~real] = go_somewhere(trips.take(~real), params)
    fixes = trips.select(sent.columns)
    fixes = fixes if real.all() else fixes.take(real)
    return Cut(fixes, spell[real], (stayed | nearby)[real], set_aside[real])


def _have_neighbours(sent: Ragged, first: Ints, last: Ints) -> tuple[Bools, Bools]:
    """Whether the same trip id has a fix shortly before each first row, and after each last."""
    group, time_s = sent.offsets.searchsorted(first, "right") - 1, sent["time_s"]
    before = np.maximum(first - 1, sent.offsets[group])
    after = np.minimum(last + 1, sent.offsets[group + 1] - 1)
    return (
        (before < first) & (time_s[first] - time_s[before] <= SLOWEST_REPORTS_S),
        (after > last) & (time_s[after] - time_s[last] <= SLOWEST_REPORTS_S),
    )


def _cleaned(fixes: Ragged) -> Ragged:
    return without_spikes(without_rounded_times(fixes))
