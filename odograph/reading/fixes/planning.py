"""Look at a sheet before reading it, and settle once how all of it is to be understood."""

import re
import time
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from odograph.errors import InputError
from odograph.fixes import LABELS, SIGNAL_PREFIX
from odograph.localtime import zone_at
from odograph.reading.columns import vehicles
from odograph.reading.columns.assignment import find, quoted
from odograph.reading.columns.clock import Clock
from odograph.reading.columns.clock_detection import find_clock
from odograph.reading.columns.content import Content
from odograph.reading.columns.of_fixes import choose_columns
from odograph.reading.columns.positions import Positions, find_positions
from odograph.reading.fixes import rules
from odograph.reading.options import ReadOptions
from odograph.reading.tables.known_exports import apply_conventions
from odograph.reading.tables.replay import Replay
from odograph.reading.tables.sheets import TRACK_NUMBER, Batch, Sheet
from odograph.reading.values.cells import as_text, mostly, parse_flags, parse_numbers
from odograph.reading.values.column_names import Column
from odograph.reading.values.ids import parse_ids
from odograph.reading.values.speeds import Evidence, settle_unit, speeds_and_units, weigh_speeds
from odograph.reading.values.unit_names import speed_unit_named
from odograph.units import DAY_S, MPS_PER_UNIT

_NUMBERS = ("lat", "lon", "speed", "heading", "accuracy", "satellites", "acceleration")
_SPEED_BATCHES = 12  # that are searched for some driving
_SPEED_ROWS = 20_000  # that are weighed together
_ROUNDED = r"^\d[.,]\d{1,6}E\+\d\d$"
_FEW_ROWS = 10  # too few for a pattern to mean anything


@dataclass
class Plan:
    """How one sheet is read."""

    columns: dict[str, Column]
    clock: Clock
    positions: Positions
    vehicle_id: str | None = None  # for rows without one
    speed_unit: str | None = None
    signals: dict[str, str] = field(default_factory=dict)  # our name to theirs
    unused: list[str] = field(default_factory=list)  # their columns
    tracks_overlap: bool = False
    may_leap: bool = False  # whether impossible steps are no sign of several vehicles
    decimal_mark: str = "."
    earliest_s: float = rules.GPS_START_S
    latest_s: float = field(default_factory=lambda: time.time() + DAY_S)
    rollover: tuple[float, float] | None = None  # old dates that belong in this period are moved


def plan_for(sheet: Sheet, options: ReadOptions) -> tuple[Plan | None, Replay]:
    """The plan (None for a sheet without rows), and the batches to carry it out on."""
    batches = _named_batches(sheet)
    first = batches.first
    if first is None:
        if sheet.names:
            choose_columns(sheet, batches, options)  # a header that is not of fixes is refused
        return None, batches
    columns = choose_columns(sheet, batches, options)
    positions = find_positions(batches, columns, sheet, options)
    if sheet.headerless and list(columns)[:2] == ["lat", "lon"] and len(first.names) == 4:
        _recognise_t_drive(columns, _zone(positions, first), sheet)
    clock = find_clock(batches, columns, sheet, options, lambda: _zone(positions, first))
    if not clock.zone_column:
        columns.pop("timezone", None)
    plan = Plan(columns, clock, positions)
    time_s = clock.read(first)[0]
    _settle_era(plan, first, time_s, sheet, options)
    _settle_signals(plan, first, sheet, options)
    _settle_vehicle(plan, first, batches, sheet, options)
    _note_unused(plan, sheet)
    if "speed" in columns:
        _settle_speed(plan, first, batches, sheet, options)
    if "heading" in columns and len(first) > _FEW_ROWS:
        _settle_heading(plan, batches, sheet)
    if clock.unit and clock.unit != "excel":  # Unix time has no zone
        plan.clock = replace(clock, timezone=None)
    _ask_for_types(plan, first, sheet)
    return plan, batches


def _named_batches(sheet: Sheet) -> Replay:
    """The batches, once all the sheet's names are known and its export's conventions apply."""
    if sheet.names is not None:
        apply_conventions(sheet, sheet.names)
        return Replay(sheet)
    batches = Replay(sheet)
    names: dict[str, None] = {}
    for batch in batches:
        names |= dict.fromkeys(batch.cells.schema.names)
    sheet.names = list(names)
    return Replay(sheet) if apply_conventions(sheet, sheet.names) else batches


def _zone(positions: Positions, batch: Batch) -> str | None:
    lat, lon = positions.read(batch)
    placed = np.flatnonzero((np.abs(lat) <= 90) & (np.abs(lon) <= 180) & (lat != 0))
    return zone_at(lat[placed[0]], lon[placed[0]]) if len(placed) else None


def _recognise_t_drive(columns: dict[str, Column], zone: str | None, sheet: Sheet) -> None:
    """Id, time, longitude and latitude, in China."""
    if zone == "Asia/Shanghai" and (columns["lon"].name, columns["time"].name) == ("3", "2"):
        sheet.format, sheet.usual_timezone = f"{sheet.format} (T-Drive)", zone
        columns.setdefault("vehicle_id", Column("1"))


def _unused(plan: Plan, sheet: Sheet) -> list[str]:
    used = {*(column.name for column in plan.columns.values()), *plan.signals.values()}
    return [name for name in sheet.names or () if name not in used]


def _note_unused(plan: Plan, sheet: Sheet) -> None:
    if not sheet.names_are_ours:
        plan.unused = [name for name in _unused(plan, sheet) if name not in sheet.consumed]
    if plan.unused:
        sheet.note(f"Columns not used: {quoted(plan.unused)}.")


def _settle_heading(plan: Plan, batches: Replay, sheet: Sheet) -> None:
    name = plan.columns["heading"].name
    if not any((parse_numbers(batch.column(name)) > 0).any() for batch in batches):
        del plan.columns["heading"]
        sheet.note(f"{name!r} is never above 0, and was left out.")


def _settle_vehicle(
    plan: Plan, first: Batch, batches: Replay, sheet: Sheet, options: ReadOptions
) -> None:
    """The column that is named so, else one that the cells show to be it, else the file's name."""
    plan.vehicle_id = sheet.vehicle_id or options.vehicle_id
    column, content, free = plan.columns.get("vehicle_id"), Content(first), _unused(plan, sheet)
    named = column.name if column and any(parse_ids(first.column(column.name))[1]) else None
    if named and "vehicle_id" not in options.columns and mostly(content.text(named), _ROUNDED):
        raise InputError(
            "ambiguous_vehicles",
            f"{sheet.source} has ids such as {content.text(named)[0].as_py()!r:.60} in {named!r}. "
            "A spreadsheet rounded them, so vehicles may share one. Send the original export, "
            f'or pass `columns` as {{"vehicle_id": "{named}"}} to take them as they are.',
        )
    fixes, found = partial(_rough_fixes, plan), None
    if not named and TRACK_NUMBER in free:
        found = vehicles.by_tracks(batches, fixes)
        plan.tracks_overlap = bool(found)
    if plan.vehicle_id or "vehicle_id" in {*options.columns, *sheet.columns}:
        found = None
    elif found:
        sheet.note("Tracks overlap in time, so each was taken as a vehicle.")
    else:
        found = None if named else vehicles.by_usual_name(content, free, fixes)
        if not found:
            drivers = [plan.columns["driver_id"].name] if "driver_id" in plan.columns else []
            trip = plan.columns["trip_id"].name if "trip_id" in plan.columns else None
            found = vehicles.by_movement(content, free + drivers, batches, fixes, named, trip)
        if found:
            sheet.note(f"{found!r} was taken as the vehicle. Map `vehicle_id` if it is not.")
    if found:
        plan.columns["vehicle_id"] = Column(found)
    plan.may_leap = "vehicle_id" in options.columns or bool(
        plan.columns.keys() & {"vehicle_id", "trip_id"}
    )
    if not (plan.vehicle_id or named):
        plan.vehicle_id = sheet.name if not found or sheet.names_are_ours else None
        if not found:
            sheet.note(f"No vehicle is named, so all rows are {sheet.name!r}. Pass `vehicle_id`.")


def _rough_fixes(plan: Plan, batch: Batch) -> pa.Table:
    """A row for each of the batch's, with a null time where it is no fix."""
    time_s, (lat, lon) = plan.clock.read(batch)[0], plan.positions.read(batch)
    accuracy_m, valid = (
        batch.column(plan.columns.get(r, Column("")).name) for r in ("accuracy", "valid")
    )
    faults = rules.faults(time_s, lat, lon, parse_flags(valid), plan.earliest_s, plan.latest_s)
    time_s = pa.array(time_s, mask=np.any([applies for _, applies in faults], axis=0))
    return pa.table(
        {"time_s": time_s, "lat": lat, "lon": lon, "accuracy_m": parse_numbers(accuracy_m)}
    )


def _settle_era(
    plan: Plan, batch: Batch, time_s: np.ndarray, sheet: Sheet, options: ReadOptions
) -> None:
    """Tell simulated clocks, and week numbers that have rolled over, from real old dates."""
    past = time_s[time_s <= plan.latest_s]
    if not len(past):
        return
    newest_s, month_s = past.max(), 31 * DAY_S
    if (
        len(past) > _FEW_ROWS
        and not (past % 60).any()
        and (np.diff(past) == 0).mean() > 0.3
        and ":" in str(plan.clock.cells(batch)[0])
    ):
        sheet.note("Times repeat and have no seconds, which spreadsheets drop when they save CSV.")
    if newest_s < rules.GPS_START_S - 30 * DAY_S and np.ptp(past) > 0:
        plan.earliest_s = -np.inf
        sheet.note("All times lie before GPS began. They were kept as a simulated clock.")
    elif options.week_rollover == "correct":
        plan.rollover = (rules.GPS_START_S + rules.ROLLOVER_S, plan.latest_s)
    elif options.week_rollover is None:
        recent_s = past[past > newest_s - rules.ROLLOVER_S / 2].min()
        plan.rollover = (recent_s - month_s, min(newest_s + month_s, plan.latest_s))
        day = pd.Timestamp(max(newest_s, 0), unit="s").date()
        if rules.rolled_over(newest_s, plan.latest_s - month_s, plan.latest_s):
            raise InputError(
                "week_rollover",
                f"{sheet.place(batch.rows[np.argmax(time_s == newest_s)])}: {day} is 1,024 weeks "
                "ago, as from a tracker whose GPS week has rolled over. Pass `week_rollover`: "
                "correct to move such dates to the present, or keep if they are real.",
            )
        if rules.rolled_over(newest_s, plan.latest_s - 24 * month_s, plan.latest_s):
            sheet.note(
                f"Dates such as {day} were kept. If they are recent, the tracker's GPS week has "
                "rolled over: pass `week_rollover` as correct."
            )


def _settle_speed(
    plan: Plan, first: Batch, batches: Replay, sheet: Sheet, options: ReadOptions
) -> None:
    column = plan.columns["speed"]
    stated = speed_unit_named(column.unit) or sheet.speed_unit
    given = speed_unit_named(options.speed_unit)
    factors = speeds_and_units(first.column(column.name))[1]
    if factors is not None and np.isfinite(factors).any():
        usual = factors[np.isfinite(factors)][0]
        given = next(unit for unit, factor in MPS_PER_UNIT.items() if factor == usual)

    def findings() -> Iterator[Evidence | None]:
        for batch in islice(batches, _SPEED_BATCHES):
            for start in range(0, len(batch), _SPEED_ROWS):
                part = batch.slice(start, _SPEED_ROWS)
                speed, factors = speeds_and_units(part.column(column.name))
                if factors is not None and given:
                    speed = speed * np.nan_to_num(factors / MPS_PER_UNIT[given], nan=1)
                track = np.zeros(len(part), np.int64)  # trips may overlap in time
                for role in plan.columns.keys() & {"vehicle_id", "trip_id"}:
                    ids = as_text(part.column(plan.columns[role].name))
                    track = track * len(part) + np.asarray(pc.index_in(ids, pc.unique(ids)))
                lat, lon = (np.where(abs(a) <= 360, a, np.nan) for a in plan.positions.read(part))
                yield weigh_speeds(track, plan.clock.read(part)[0], lat, lon, speed)

    plan.speed_unit, note = settle_unit(given or stated, findings())
    if note:
        sheet.note(note)
    if not plan.speed_unit:
        del plan.columns["speed"]


def _settle_signals(plan: Plan, batch: Batch, sheet: Sheet, options: ReadOptions) -> None:
    for wanted in options.signals:
        name = find(str(wanted), sheet.names or [], sheet.source)
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
        stem = re.sub("[^a-z0-9]+", "_", letters).strip("_") or name.encode().hex()
        ours = SIGNAL_PREFIX + stem.removeprefix(SIGNAL_PREFIX)
        if plan.signals.setdefault(ours, name) != name:
            raise InputError(
                "bad_option", f"Two `signals` would both be called {ours}. Rename one."
            )
    if plan.signals and "lat" in plan.columns:
        commas = pc.match_substring(as_text(batch.column(plan.columns["lat"].name)), ",")
        plan.decimal_mark = "," if (pc.mean(commas).as_py() or 0) > 0.5 else "."


def _ask_for_types(plan: Plan, batch: Batch, sheet: Sheet) -> None:
    """Let the reader leave out the other columns, and parse plain numbers and times itself."""
    wanted = {column.name: pa.string() for column in plan.columns.values()}
    for role in plan.columns.keys() & _NUMBERS:
        cells = batch.column(plan.columns[role].name)[:200]
        if (
            cells.type == pa.string()
            and not pc.any(pc.match_substring_regex(cells, r"[^-\d.]")).as_py()
        ):
            wanted[plan.columns[role].name] = pa.float64()
    wanted[plan.clock.column.name] = plan.clock.kind or pa.string()
    as_given = [
        *plan.signals.values(),
        *(plan.columns[r].name for r in plan.columns.keys() & LABELS),
    ]
    sheet.wanted.update(wanted | dict.fromkeys(as_given, pa.string()))
