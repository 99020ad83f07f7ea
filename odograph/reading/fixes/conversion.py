"""Carry out a plan: turn a sheet's batches into chunks of checked fixes and rejected rows."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from odograph.arrays import Array, Bools, Floats
from odograph.fixes import LABELS, SCHEMA
from odograph.reading.fixes import rules
from odograph.reading.fixes.chunk import Chunk, Layout, rejections
from odograph.reading.fixes.one_vehicle import Whereabouts
from odograph.reading.fixes.planning import Plan, survey
from odograph.reading.limits import MAX_CHUNK_ROWS, MAX_ID_CHARACTERS
from odograph.reading.options import ReadOptions
from odograph.reading.roles.names import vehicle_type_named
from odograph.reading.tables.sheets import Batch, Sheet
from odograph.reading.values import zones
from odograph.reading.values.cells import (
    Cells,
    clean_driver,
    clean_id,
    is_blank,
    parse_flags,
    parse_ids,
    parse_numbers,
)
from odograph.reading.values.speeds import speeds_and_units
from odograph.reading.values.unit_names import FACTORS, plain
from odograph.units import MPS_PER_UNIT

_CHANNELS = {
    "speed": "speed_mps",
    "heading": "heading_deg",
    "accuracy": "accuracy_m",
    "satellites": "satellites",
    "ignition": "ignition",
    "dead_reckoning": "dead_reckoning",
    "acceleration": "acceleration_mps2",
}
_CODES = pa.array(list(rules.REASONS))
_SPREADSHEET_ROWS = (65_536, 1_048_576)


def chunks_of(sheet: Sheet, options: ReadOptions) -> Iterator[Chunk]:
    """A sheet's chunks. The last has every note."""
    plan, batches = survey(sheet, options)
    if plan is None:
        sheet.note("It has no rows.")
        layout = Layout(sheet.source, sheet.format, {}, None, None, tuple(sheet.notes))
        yield Chunk(SCHEMA.empty_table(), rejections(sheet.source), layout)
        return
    conversion = _Conversion(sheet, plan, options)
    noted = 0
    whereabouts = None if plan.columns.keys() & {"vehicle_id", "trip_id"} else Whereabouts()
    for batch in batches:
        fixes, rejected = conversion.convert(batch)
        if whereabouts:
            whereabouts.add(fixes)
            if batch is batches.first:
                whereabouts.require_one_vehicle(sheet.source, plan.unused)
        yield from conversion.chunks(fixes, rejected)
        noted = len(sheet.notes)
    if whereabouts and batch is not batches.first:  # one vehicle's rows may follow another's
        whereabouts.require_one_vehicle(sheet.source, plan.unused)
    conversion.note_cut_off()
    if conversion.held or len(sheet.notes) > noted:
        yield from conversion.chunks(*conversion.release())


@dataclass
class _Conversion:
    sheet: Sheet
    plan: Plan
    options: ReadOptions
    held: list[pa.Table] = field(default_factory=list)  # fixes in and next to a repeated hour
    _schema: pa.Schema = SCHEMA
    _rows_by_vehicle: Counter[str] = field(default_factory=Counter)
    _last_row: int = 0

    def chunks(self, fixes: pa.Table, rejected: pa.Table) -> Iterator[Chunk]:
        sheet, plan = self.sheet, self.plan
        columns = {role: column.name for role, column in plan.columns.items()} | plan.signals
        zone = None if plan.clock.has_offsets else plan.clock.timezone
        layout = Layout(
            sheet.source, sheet.format, columns, zone, plan.speed_unit, tuple(sheet.notes)
        )
        parts = max(1, -(-(len(fixes) + len(rejected)) // MAX_CHUNK_ROWS))
        sizes = -(-len(fixes) // parts), -(-len(rejected) // parts)
        for i in range(parts):
            yield Chunk(
                fixes.slice(i * sizes[0], sizes[0]), rejected.slice(i * sizes[1], sizes[1]), layout
            )

    def convert(self, batch: Batch) -> tuple[pa.Table, pa.Table]:
        plan = self.plan
        time_s, late_s = plan.clock.read(batch)
        skipped, repeated = time_s > late_s, time_s < late_s
        if plan.rollover and (old := rules.rolled_over(time_s, *plan.rollover)).any():
            time_s, late_s = time_s + old * rules.ROLLOVER_S, late_s + old * rules.ROLLOVER_S
            self.sheet.note("Dates 1,024 weeks old, from a GPS week rollover, were corrected.")
        lat, lon = plan.positions.read(batch)
        valid = parse_flags(self._cells(batch, "valid")) if "valid" in plan.columns else 1
        faults = list(rules.faults(time_s, lat, lon, valid, plan.earliest_s, plan.latest_s))
        faults.append(("nonexistent_time", skipped))
        labels = [self._label(batch, label, faults) for label in LABELS]
        fixes = pa.table([*labels, time_s, lat, lon], schema=SCHEMA)
        for name, values in self._channels(batch):
            fixes = fixes.append_column(name, pa.array(rules.plausible(name, values)))
        self._schema, self._last_row = fixes.schema, batch.rows[-1]
        if self.sheet.row_limit:
            self._rows_by_vehicle.update(labels[0].to_pylist())
        codes = _first_faults(faults, batch)
        kept = codes < 0
        if not plan.clock.has_offsets:
            kept &= ~self._hold(batch, fixes, kept, time_s, late_s, repeated)
        if kept.all():
            return fixes, rejections(self.sheet.source)
        bad = np.flatnonzero(codes >= 0)
        text = batch.text(bad)
        filled = ~np.asarray(is_blank(text))
        bad, text = bad[filled], text.filter(filled)
        return fixes.filter(kept), rejections(
            self.sheet.source, batch.rows[bad], _CODES.take(codes[bad]), text
        )

    def _cells(self, batch: Batch, role: str) -> Cells:
        return batch.column(self.plan.columns[role].name)

    def _label(self, batch: Batch, label: str, faults: list[tuple[str, Array]]) -> Cells:
        default = getattr(self.plan if label == "vehicle_id" else self.options, label, None)
        if label not in self.plan.columns:
            return pa.repeat(default, len(batch)) if default else pa.nulls(len(batch), pa.string())
        clean: Callable[[str | None], str | None] = clean_id
        if label == "vehicle_type":
            clean = vehicle_type_named
        elif label == "driver_id":
            clean = partial(clean_driver, header=self.plan.columns[label].name)
        ids, distinct = parse_ids(self._cells(batch, label), lambda text: clean(text) or default)
        for reason, wrong in (
            ("missing_vehicle", [None] if label == "vehicle_id" and None in distinct else []),
            ("long_id", [text for text in distinct if text and len(text) > MAX_ID_CHARACTERS]),
            ("bad_encoding", [text for text in distinct if text and "\ufffd" in text]),
        ):
            if wrong:
                faults.append((reason, np.asarray(pc.is_in(ids, pa.array(wrong, pa.string())))))
        return ids

    def _channels(self, batch: Batch) -> Iterator[tuple[str, Floats]]:
        plan = self.plan
        for role in filter(plan.columns.__contains__, _CHANNELS):
            cells = self._cells(batch, role)
            if role in ("ignition", "dead_reckoning"):
                values = parse_flags(cells)
            elif role == "speed":
                values, factors = speeds_and_units(cells)
                usual = MPS_PER_UNIT[plan.speed_unit or "mps"]
                values = values * (usual if factors is None else np.nan_to_num(factors, nan=usual))
            else:
                values = parse_numbers(cells) * FACTORS.get(plain(plan.columns[role].unit), 1.0)
            yield _CHANNELS[role], values
        for ours, theirs in plan.signals.items():
            yield ours, parse_numbers(batch.column(theirs), plan.decimal_mark)

    def _hold(
        self,
        batch: Batch,
        fixes: pa.Table,
        good: Bools,
        early_s: Floats,
        late_s: Floats,
        repeated: Bools,
    ) -> Bools:
        """Keep back the rows of a repeated hour and their neighbours, until all have been seen."""
        clock = self.plan.clock
        zone = zones.zone_named(clock.timezone or "UTC")
        clock_s, local = clock.shown(clock.cells(batch))
        near = repeated.copy()
        if clock.zone_column or (zone and zone.utcoffset(None) is None):
            clock_s = np.where(good & local & (np.abs(clock_s) < 1e10), clock_s, np.nan)
            for shift_s in (-zones.NEIGHBOUR_S, zones.NEIGHBOUR_S):
                near |= np.less(*clock.instants(batch, clock_s + shift_s))
        near &= good
        if len(at := np.flatnonzero(near)):
            extra = {"clock_s": clock_s[at], "late_s": late_s[at], "row": batch.rows[at]}
            table = fixes.take(at).append_column("text", batch.text(at))
            for name, values in extra.items():
                table = table.append_column(name, pa.array(values))
            self.held.append(table)
        return near

    def release(self) -> tuple[pa.Table, pa.Table]:
        """The rows held back, each in the pass of its hour that row order shows."""
        if not self.held:
            return self._schema.empty_table(), rejections(self.sheet.source)
        held = pa.concat_tables(self.held)
        rows = held.select(["vehicle_id", "time_s", "late_s", "clock_s"]).to_pandas()
        repeated = (rows.time_s < rows.late_s).to_numpy()
        which = np.zeros(len(rows), int)
        for at in rows.groupby(
            [rows.vehicle_id, (rows.clock_s + 43_200) // 86_400]
        ).indices.values():
            if repeated[at].any():
                which[at] = zones.passes(rows.clock_s.to_numpy()[at], repeated[at]) * repeated[at]
        if self.options.repeated_hour:
            which[which < 0] = self.options.repeated_hour == "second"
        time_s = pa.array(np.where(which == 1, rows.late_s, rows.time_s))
        fixes = held.select(self._schema.names).set_column(len(LABELS), "time_s", time_s)
        unclear = held.filter(which < 0)
        reasons = pa.repeat("ambiguous_time", len(unclear))
        return fixes.filter(which >= 0), rejections(
            self.sheet.source, unclear["row"], reasons, unclear["text"]
        )

    def note_cut_off(self) -> None:
        for vehicle, rows in self._rows_by_vehicle.items():
            if rows == self.sheet.row_limit:
                self.sheet.note(
                    f"{vehicle!r} has exactly {rows:,} rows, at which Traccar cuts exports off. "
                    "Export shorter periods to get the rest."
                )
        if self._last_row in _SPREADSHEET_ROWS:
            self.sheet.note(
                f"It ends at row {self._last_row:,}, where spreadsheets cut tables off."
            )


def _first_faults(faults: list[tuple[str, Array]], batch: Batch) -> Array:
    """For each row, the place in `REASONS` of its first fault, or -1."""
    codes = np.full(len(batch), -1, np.int8)
    for reason, applies in reversed(faults):
        if np.any(applies):
            codes[applies] = list(rules.REASONS).index(reason)
    if batch.faults is None:
        return codes
    own = np.asarray(pc.index_in(batch.faults, _CODES).fill_null(-1))
    return np.where(own < 0, codes, own)
