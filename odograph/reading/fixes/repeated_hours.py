"""Hold back the fixes of an hour that the clocks repeat, until row order shows which is meant."""

import numpy as np
import pyarrow as pa

from odograph.arrays import Bools, Floats
from odograph.fixes import SCHEMA
from odograph.reading.columns.clock import Clock
from odograph.reading.fixes.chunk import rejections
from odograph.reading.tables.sheets import Batch
from odograph.reading.values import zones
from odograph.units import DAY_S

_OWN_COLUMNS = ["text", "clock_s", "late_s", "row"]


class RepeatedHours:
    """The fixes in and next to such hours. Until released, their `time_s` is the first pass."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.held: list[pa.Table] = []

    def hold(
        self, batch: Batch, fixes: pa.Table, good: Bools, clock_s: Floats, late_s: Floats
    ) -> Bools:
        """Keep those of a batch's `good` fixes that must wait, and say which they are.

        `clock_s` is the local clock's time (NaN in a row with an offset), `late_s` the second pass.
        """
        near = np.asarray(fixes["time_s"]) < late_s
        for shift_s in (-zones.NEIGHBOUR_S, zones.NEIGHBOUR_S):
            near |= np.less(*self._clock.resolve(batch, clock_s + shift_s, good))
        near &= good
        if len(at := np.flatnonzero(near)):
            table = fixes.take(at)
            own = (batch.text(at), [clock_s[at]], [late_s[at]], [batch.rows[at]])
            for name, values in zip(_OWN_COLUMNS, own, strict=True):
                table = table.append_column(name, values)
            self.held.append(table)
        return near

    def release(self, source: str, if_unclear: str | None) -> tuple[pa.Table, pa.Table]:
        """Each fix in the pass that row order shows, or else in `if_unclear`, or else rejected."""
        held = pa.concat_tables(self.held)
        rows = held.select(["vehicle_id", "time_s", "late_s", "clock_s"]).to_pandas()
        repeated, clock_s = (rows.time_s < rows.late_s).to_numpy(), rows.clock_s.to_numpy()
        night = (rows.clock_s + DAY_S / 2) // DAY_S
        passes = np.zeros(len(rows), int)
        for at in rows.groupby([rows.vehicle_id, night]).indices.values():
            if repeated[at].any():
                passes[at] = zones.passes(clock_s[at], repeated[at]) * repeated[at]
        if if_unclear:
            passes[passes < 0] = if_unclear == "second"
        time_s = pa.array(np.where(passes == 1, rows.late_s, rows.time_s))
        fixes = held.drop_columns(_OWN_COLUMNS)
        fixes = fixes.set_column(SCHEMA.get_field_index("time_s"), "time_s", time_s)
        unclear = held.filter(passes < 0)
        reasons = pa.repeat("ambiguous_time", len(unclear))
        return fixes.filter(passes >= 0), rejections(
            source, unclear["row"], reasons, unclear["text"]
        )
