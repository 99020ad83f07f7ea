"""Bounded samples of slices, chosen by content: the same whatever the order or the batches."""

from collections.abc import Iterable

import numpy as np

from odograph.arrays import Array, Ints, offsets_of
from odograph.hashing import row_hashes
from odograph.ragged import Ragged

_TRIP_KEY = ("start_s", "lat", "lon")


def sample_trips(batches: Iterable[Ragged], max_slices: int, seed: int) -> Ragged:
    """Whole trips, and the start of one more, up to `max_slices` slices."""
    held: list[Ragged] = []
    rows = 0
    for batch in batches:
        held.append(batch)
        rows += batch.rows
        if rows > 2 * max_slices:
            held = [_first_trips(Ragged.concat(held), max_slices, seed)]
            rows = held[0].rows
    if not held:
        return Ragged([0], {})
    return _first_trips(Ragged.concat(held), max_slices, seed)


def sample_rows(observed: Ragged, most: int, seed: int) -> Ragged:
    """About `most` slices, still in their trips."""
    if observed.rows <= most:
        return observed
    hashes = slice_hashes(observed, seed)
    return observed.where(hashes <= np.partition(hashes, most - 1)[most - 1])


def slice_hashes(observed: Ragged, seed: int) -> Array:
    return row_hashes((observed[name] for name in ("end_s", "lat", "lon")), seed)


def chosen_trips(table: Ragged, most: int, seed: int) -> Ints:
    """The trips that `sample_trips` draws on. `Slices.table` is enough to tell."""
    trips = np.flatnonzero(table.lengths)
    first = table.offsets[trips]
    hashes = row_hashes((table[name][first] for name in _TRIP_KEY), seed)
    trips = trips[np.argsort(hashes, kind="stable")]
    return trips[offsets_of(table.lengths[trips])[:-1] < most]


def _first_trips(observed: Ragged, most: int, seed: int) -> Ragged:
    kept = observed.take(chosen_trips(observed, most, seed))
    columns = {name: column[:most] for name, column in kept.columns.items()}
    return Ragged(np.minimum(kept.offsets, most), columns)
