"""The stored verdicts on slices, which the stage that scores their trips makes."""

import numpy as np
from sqlalchemy import Connection, delete, select

from app.db.bulk import copy, fetch
from app.db.queries import among
from app.db.tables.behaviour import MISSING, SCORE_STEPS, VERDICT_CODES, slice_verdicts
from app.db.tables.trajectories import analyses
from app.services.trips.stored import bytes_by_group, of_slices
from odograph.ragged import Ragged
from odograph.scoring import Assessment
from odograph.scoring.verdicts import judge
from odograph.slicing import Slices

_a, _v = analyses.c, slice_verdicts.c


def store(db: Connection, fleet_id: int, found: Assessment) -> None:
    """Of stored trips in the order of their ids, which the caller holds."""
    ids = found.events.trajectories.trips["id"].tolist()
    query = select(_a.slices).where(among(_a.trajectory_id, ids)).order_by(_a.trajectory_id)
    judged = judge(found, Ragged.unpack(row[0] for row in fetch(db, query)))
    score = judged["anomaly_score"]
    codes = {
        "exceeded": np.packbits(judged["exceeded"], axis=1, bitorder="little")[:, 0],
        "score": np.nan_to_num(np.minimum(score * SCORE_STEPS, MISSING - 1), nan=MISSING),
    }
    in_bytes = np.column_stack([codes[name].astype(np.uint8) for name in VERDICT_CODES])
    columns = {
        "trajectory_id": ids,
        "abnormal_count": judged.sums(score >= 1).astype(int).tolist(),
        "verdicts": judged.pack(),
        "codes": bytes_by_group(in_bytes, judged),
    }
    db.execute(delete(slice_verdicts).where(among(_v.trajectory_id, ids)))
    copy(db, slice_verdicts, fleet_id, columns)


def of_sample(db: Connection, sliced: Slices) -> Ragged | None:
    """Those that these slices have so far, in one group. None if they have none."""
    judged, rows, _ = of_slices(db, sliced, _v.verdicts)
    if not (rows := rows[rows >= 0]).size:
        return None
    return Ragged([0, rows.size], {name: column[rows] for name, column in judged.columns.items()})
