"""Carry out a plan: turn a sheet's batches into chunks of checked fixes and rejected rows."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from math import ceil

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from odograph.arrays import Array, Floats
from odograph.fixes import LABELS, SCHEMA, USER_ROW
from odograph.reading.columns.whereabouts import Whereabouts
from odograph.reading.fixes import rules
from odograph.reading.fixes.chunk import Chunk, Layout, rejections
from odograph.reading.fixes.planning import Plan, plan_for
from odograph.reading.fixes.repeated_hours import RepeatedHours
from odograph.reading.limits import MAX_CHUNK_ROWS, MAX_ID_CHARACTERS
from odograph.reading.options import ReadOptions
from odograph.reading.tables.sheets import Batch, Sheet
from odograph.reading.values.cells import (
    Cells,
    is_blank,
    parse_flags,
    parse_numbers,
)
from odograph.reading.values.ids import clean_driver, clean_id, parse_ids, vehicle_type_named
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
    plan, batches = plan_for(sheet, options)
    if plan is None:
        sheet.note("It has no rows.")
        layout = Layout(sheet.source, sheet.format, {}, None, None, tuple(sheet.notes))
        yield Chunk(SCHEMA.empty_table(), rejections(sheet.source), layout)
        return
    conversion = _Conversion(sheet, plan, options, RepeatedHours(plan.clock))
    noted = 0
    whereabouts = None if plan.may_leap else Whereabouts()
    for batch in batches.last_pass():
        fixes, rejected = conversion.convert(batch)
        if whereabouts:
            whereabouts.add(fixes.drop_columns(list(LABELS)))
            if batch is batches.first:
                whereabouts.require_one_vehicle(sheet.source, plan.unused, plan.tracks_overlap)
        yield from conversion.chunks(fixes, rejected)
        noted = len(sheet.notes)
    if whereabouts and batch is not batches.first:  # one vehicle's rows may follow another's
        whereabouts.require_one_vehicle(sheet.source, plan.unused, plan.tracks_overlap)
    conversion.note_cut_off()
    if conversion.repeated_hours.held or len(sheet.notes) > noted:
        yield from conversion.chunks(*conversion.release())


@dataclass
class _Conversion:
    sheet: Sheet
    plan: Plan
    options: ReadOptions
    repeated_hours: RepeatedHours
    _schema: pa.Schema = SCHEMA
    _rows_by_vehicle: Counter[str] = field(default_factory=Counter)
    _last_row: int = 0

    def chunks(self, fixes: pa.Table, rejected: pa.Table) -> Iterator[Chunk]:
        """These rows in chunks of bounded size, with the notes so far."""
        sheet, plan = self.sheet, self.plan
        columns = {role: column.name for role, column in plan.columns.items()} | plan.signals
        zone = None if plan.clock.has_offsets else plan.clock.timezone
        layout = Layout(
            sheet.source, sheet.format, columns, zone, plan.speed_unit, tuple(sheet.notes)
        )
        parts = max(1, ceil((len(fixes) + len(rejected)) / MAX_CHUNK_ROWS))
        sizes = ceil(len(fixes) / parts), ceil(len(rejected) / parts)
        for i in range(parts):
            yield Chunk(
                fixes.slice(i * sizes[0], sizes[0]), rejected.slice(i * sizes[1], sizes[1]), layout
            )

    def convert(self, batch: Batch) -> tuple[pa.Table, pa.Table]:
        """A batch's fixes and rejected rows, less those that wait for `release`."""
        plan = self.plan
        shown_s, local = plan.clock.shown(plan.clock.cells(batch))
        time_s, late_s = plan.clock.resolve(batch, shown_s, local)
        skipped = time_s > late_s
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
        if self.sheet.numbered:
            fixes = fixes.append_column(USER_ROW, pa.array(batch.rows.astype(np.float64)))
        self._schema, self._last_row = fixes.schema, batch.rows[-1]
        if self.sheet.row_limit:
            self._rows_by_vehicle.update(labels[0].to_pylist())
        codes = _first_faults(faults, batch)
        kept = codes < 0
        if not plan.clock.has_offsets:
            clock_s = np.where(local, shown_s, np.nan)
            kept &= ~self.repeated_hours.hold(batch, fixes, kept, clock_s, late_s)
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
        """A column of `LABELS`. Adds to `faults` the rows whose id cannot be used."""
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

    def release(self) -> tuple[pa.Table, pa.Table]:
        """The fixes and rejected rows of repeated hours, which were held back until the end."""
        if not self.repeated_hours.held:
            return self._schema.empty_table(), rejections(self.sheet.source)
        return self.repeated_hours.release(self.sheet.source, self.options.repeated_hour)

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
