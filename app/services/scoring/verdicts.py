"""The stored verdicts on slices, which the stage that scores their trips makes."""

import numpy as np
from sqlalchemy import Connection, delete, select

from app.db.bulk import copy, fetch
from app.db.packed import pack, unpack
from app.db.queries import among
from app.db.tables.behaviour import MISSING, SCORE_STEPS, VERDICT_CODES, slice_verdicts
from app.db.tables.trajectories import analyses
from app.services.trips.stored import bytes_by_group, rows_in, stored_for
from odograph.arrays import Ints
from odograph.ragged import Ragged
from odograph.scoring import Assessment
from odograph.scoring.verdicts import SPEED, judge
from odograph.slicing import Slices

_a, _v = analyses.c, slice_verdicts.c


def store(db: Connection, fleet_id: int, found: Assessment) -> None:
    """Of stored trips in the order of their ids, which the caller holds."""
    ids = found.events.trajectories.trips["id"].tolist()
    query = select(_a.slice_times).where(among(_a.trajectory_id, ids)).order_by(_a.trajectory_id)
    judged = judge(found, unpack(_a.slice_times, (row[0] for row in fetch(db, query))))
    score = judged["anomaly_score"]
    codes = {
        "exceeded": np.packbits(judged["exceeded"], axis=1, bitorder="little")[:, 0],
        "score": np.nan_to_num(np.minimum(score * SCORE_STEPS, MISSING - 1), nan=MISSING),
    }
    in_bytes = np.column_stack([codes[name].astype(np.uint8) for name in VERDICT_CODES])
    columns = {
        "trajectory_id": ids,
        "abnormal_count": judged.sums(score >= 1).astype(int).tolist(),
        "verdicts": pack(_v.verdicts, _as_shown(judged)),
        "codes": bytes_by_group(in_bytes, judged),
    }
    db.execute(delete(slice_verdicts).where(among(_v.trajectory_id, ids)))
    copy(db, slice_verdicts, fleet_id, columns)


def _as_shown(judged: Ragged) -> Ragged:
    """Without the figures that no reason quotes, which would take most of the room."""
    exceeded = judged["exceeded"]
    return judged.assign(
        figures=np.where(exceeded, judged["figures"], 0),
        usual_mps=np.where(exceeded[:, SPEED], judged["usual_mps"], 0),
    )


def of_slices(db: Connection, sliced: Slices) -> tuple[Ragged, Ints]:
    """The verdicts that these slices' trips have so far, and the row of each slice or -1."""
    values, ids = stored_for(db, sliced, _v.verdicts)
    judged = unpack(_v.verdicts, values)
    return judged, rows_in(judged, ids, sliced)


def of_sample(db: Connection, sliced: Slices) -> Ragged | None:
    """Those that these slices have so far, in one group. None if they have none."""
    judged, rows = of_slices(db, sliced)
    if not (rows := rows[rows >= 0]).size:
        return None
    return Ragged([0, rows.size], {name: column[rows] for name, column in judged.columns.items()})
