"""How far a vehicle's latest trip has been followed: a record of about 200 bytes."""

import numpy as np

from odograph.arrays import Array, Floats
from odograph.events import KINDS
from odograph.ragged import Ragged
from odograph.slicing import Checkpoints
from odograph.slicing.checkpoints import EXAMINED, FRESH, KEEP_FROM, LAST_SLICE

MARKS = 8  # slices that are remembered, to rewind to
REWIND_S = 100.0  # a fix that is later than this waits for the trip's final slices
REACH_S = 100.0  # more than a slice draws on

# Of one of the latest slices: what labelling needs in order to carry on from it.
MARK = np.dtype([("end_s", "<f8"), ("label", "i1"), ("strain_mps", "<f4"), ("abnormal", "?")])
PROGRESS = np.dtype(
    [
        ("seen_s", "<f8"),  # the latest fix when it was last looked at
        ("open", "?"),
        ("start_s", "<f8"),
        ("end_s", "<f8"),
        ("fixes", "<i8"),
        ("checkpoint", "<f8", len(FRESH)),
        ("marks", MARK, MARKS),  # oldest first
        ("reported_s", "<f8", len(KINDS)),  # the end of the last event of each kind
    ]
)


def fresh_progress(vehicles: int) -> Array:
    progress = np.zeros(vehicles, PROGRESS)
    for name in ("seen_s", "start_s", "end_s", "reported_s"):
        progress[name] = -np.inf
    progress["checkpoint"] = Checkpoints.fresh(vehicles).values
    progress["marks"] = (-np.inf, -1, 0.0, False)
    return progress


def rewind(progress: Array, earliest_s: Floats) -> None:
    """Go back to the last slice before a fix that came late, so that those after it are redone."""
    examined_s = progress["checkpoint"][:, EXAMINED]
    kept = np.count_nonzero(progress["marks"]["end_s"] < earliest_s[:, None], axis=1)
    late = (earliest_s <= examined_s) & (earliest_s >= examined_s - REWIND_S) & (kept > 0)
    for trip in np.flatnonzero(late):
        marks, checkpoint = progress["marks"][trip], progress["checkpoint"][trip]
        marks[:] = marks[np.maximum(np.arange(MARKS) - (MARKS - kept[trip]), 0)]
        checkpoint[:] = FRESH
        checkpoint[[EXAMINED, LAST_SLICE]] = marks["end_s"][-1]
        checkpoint[KEEP_FROM] = marks["end_s"][-1] - REACH_S


def last_labels(progress: Array) -> Ragged:
    """Each trip's latest mark, as the `after` of `BehaviourModel.assign`."""
    last = progress["marks"][:, -1]
    return Ragged(np.arange(len(last) + 1), {name: last[name] for name in MARK.names or ()})


def mark(progress: Array, slices: Ragged) -> None:
    """Remember each trip's latest slices, given a table of new ones with the columns of `MARK`."""
    new = np.zeros(slices.rows + 1, MARK)
    for name in MARK.names or ():
        new[name][:-1] = slices[name]
    rank = slices.lengths[:, None] + np.arange(MARKS)
    older = np.take_along_axis(progress["marks"], np.minimum(rank, MARKS - 1), axis=1)
    newer = new[np.maximum(slices.offsets[:-1, None] + rank - MARKS, 0)]
    progress["marks"] = np.where(rank < MARKS, older, newer)
