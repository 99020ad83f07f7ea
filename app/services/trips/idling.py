"""Keeping the spells of idling in step with the fixes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sqlalchemy import Connection, text

from app.db.bulk import copy
from app.db.tables.idling import idle_pieces
from app.services.times import WINDOWS, Window, bound, within
from odograph.arrays import ranges
from odograph.units import HOUR_S

_DROP = text(f"""
    DELETE FROM idle_pieces p USING {WINDOWS}
    WHERE p.fleet_id = :fleet_id AND p.vehicle_id = w.vehicle_id
      AND p.start_s >= w.start_s AND p.start_s < w.end_s
""")


def replace(
    db: Connection, fleet_id: int, owned: Sequence[Window], spells: pd.DataFrame | None
) -> None:
    """A window owns the pieces that start in it. The caller holds its vehicle."""
    db.execute(_DROP, bound(fleet_id, owned))
    if spells is None or spells.empty:
        return
    first = (spells["start_s"] // HOUR_S).to_numpy(np.int64)
    count = np.ceil(spells["end_s"] / HOUR_S).to_numpy(np.int64) - first
    pieces, hour_s = (
        spells.iloc[np.repeat(np.arange(len(spells)), count)],
        HOUR_S * ranges(first, count),
    )
    pieces = pieces.assign(
        start_s=np.maximum(pieces["start_s"].to_numpy(), hour_s),
        end_s=np.minimum(pieces["end_s"].to_numpy(), hour_s + HOUR_S),
    )
    pieces = pieces[within(owned, pieces["vehicle_id"].to_numpy(), pieces["start_s"].to_numpy())]
    copy(db, idle_pieces, fleet_id, {name: pieces[name].tolist() for name in pieces})
