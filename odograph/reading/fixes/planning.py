"""Look at a sheet before reading it, and settle once how all of it is to be understood."""

import re
import time
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from odograph.errors import InputError
from odograph.fixes import LABELS, SIGNAL_PREFIX
from odograph.localtime import zone_at
from odograph.reading.fixes import rules
from odograph.reading.options import ReadOptions
from odograph.reading.roles.names import Column, find, listed, quoted, recognise
from odograph.reading.tables.known_exports import apply_conventions
from odograph.reading.tables.sheets import Batch, Replay, Sheet
from odograph.reading.values.cells import as_text, parse_ids, parse_numbers
from odograph.reading.values.positions import Positions, find_positions
from odograph.reading.values.speeds import Evidence, settle_unit, speeds_and_units, weigh_speeds
from odograph.reading.values.times import Clock, find_clock
from odograph.reading.values.unit_names import FACTORS, plain, speed_unit_named
from odograph.units import DAY_S, MPS_PER_UNIT

_WAYS_TO_A_POSITION = (("lat", "lon"), ("geometry",), ("lat_lon",), ("lon_lat",))
_NUMBERS = ("lat", "lon", "speed", "heading", "accuracy", "satellites", "acceleration")
_SPEED_BATCHES = 12  # that are searched for some driving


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
    decimal_mark: str = "."
    earliest_s: float = rules.GPS_START_S
    latest_s: float = field(default_factory=lambda: time.time() + DAY_S)
    rollover: tuple[float, float] | None = None  # old dates that belong in this period are moved


def survey(sheet: Sheet, options: ReadOptions) -> tuple[Plan | None, Replay]:
    """The plan (None for a sheet without rows), and the batches to carry it out on."""
    if sheet.names is not None:
        apply_conventions(sheet, sheet.names)
    batches = Replay(sheet)
    if sheet.names is None:
        sheet.names = list(dict.fromkeys(n for batch in batches for n in batch.cells.schema.names))
        if apply_conventions(sheet, sheet.names):
            batches = Replay(sheet)
    if batches.first is None:
        if sheet.names:
            _columns(sheet, options)
        return None, batches
    first = batches.first
    if sheet.headerless and not options.columns:
        _recognise_t_drive(sheet, first)
    columns = _columns(sheet, options)
    if _holds_units(columns.get("vehicle_id"), first):
        del columns["vehicle_id"]
    _add_vehicle_column(columns, first, sheet, options)
    offers_all = sheet.format in ("gpx", "kml", "nmea")  # every column that it might have
    if offers_all:
        _drop_empty(columns, batches)
    positions = find_positions(batches, columns, sheet, options)
    clock = find_clock(batches, columns, sheet, options, lambda: _zone(positions, first))
    if not clock.zone_column:
        columns.pop("timezone", None)
    plan = Plan(columns, clock, positions)
    time_s = clock.read(first)[0]
    _settle_vehicle(plan, first, time_s, sheet, options)
    _settle_era(plan, first, time_s, sheet, options)
    _settle_signals(plan, first, sheet, options)
    used = {*(column.name for column in columns.values()), *plan.signals.values(), *sheet.consumed}
    if "json" in sheet.format:
        used.add("track")  # the reader's own name for a GeoJSON feature
    plan.unused = [] if offers_all else [name for name in sheet.names if name not in used]
    if plan.unused:
        sheet.note(f"Columns not used: {quoted(plan.unused)}.")
    if "speed" in columns:
        _settle_speed(plan, batches, sheet, options)
    if "heading" in columns and len(first) > 10:
        headings = (parse_numbers(batch.column(columns["heading"].name)) for batch in batches)
        if not any((values > 0).any() for values in headings):
            sheet.note(f"{columns.pop('heading').name!r} is never above 0, and was left out.")
    _ask_for_types(plan, first, sheet)
    return plan, batches


def _columns(sheet: Sheet, options: ReadOptions) -> dict[str, Column]:
    names = sheet.names or []
    columns = recognise(names, options.columns, sheet.columns, sheet.source)
    mapped = {plain(str(theirs)) for theirs in options.columns.values()}
    ways = [way for way in _WAYS_TO_A_POSITION if columns.keys() >= set(way)]
    ways.sort(
        key=lambda way: (plain(columns[way[0]].name) not in mapped, way[0] not in sheet.columns)
    )
    missing = [] if "time" in columns or "date" in columns else ["time"]
    missing += [] if ways else [axis for axis in ("lat", "lon") if axis not in columns]
    if missing:
        example = ", ".join(f'"{role}": "..."' for role in missing)
        raise InputError(
            "missing_columns",
            f"{sheet.source} has no {'header, so no ' if sheet.headerless else ''}column known as "
            f"{' or '.join(missing)}. {listed(names)} Pass `columns`, as in {{{example}}}.",
        )
    unused = {role for way in _WAYS_TO_A_POSITION if way != ways[0] for role in way}
    if ways[0][0] not in sheet.columns:
        sheet.crs = None
    return {role: column for role, column in columns.items() if role not in unused}


def _recognise_t_drive(sheet: Sheet, batch: Batch) -> None:
    """Id, time, longitude, latitude: known only where the third cannot be a latitude."""
    if len(sheet.names or ()) == 4:
        east, north = (pd.Series(parse_numbers(batch.column(name))).median() for name in "34")
        if 90 < abs(east) <= 180 and abs(north) <= 90:
            sheet.columns = {"vehicle_id": "1", "time": "2", "lon": "3", "lat": "4"}
            if 115 < east < 118 and 39 < north < 42:
                sheet.format, sheet.usual_timezone = f"{sheet.format} (T-Drive)", "Asia/Shanghai"


def _drop_empty(columns: dict[str, Column], batches: Replay) -> None:
    empty = columns.keys() - {"time", "lat", "lon"}
    for number, batch in enumerate(batches):
        if number:  # a long file is not read twice to learn whether a channel appears late
            empty &= {"vehicle_id"}
            break
        empty = {r for r in empty if batch.column(columns[r].name).null_count == len(batch)}
    for role in empty:
        del columns[role]


def _holds_units(column: Column | None, batch: Batch) -> bool:
    """Whether a column called "Unit" is the unit of a measurement, and so no vehicle."""
    if not column or not plain(column.name).endswith(("unit", "units")):
        return False
    words = pc.unique(as_text(batch.column(column.name))).drop_null().to_pylist()
    others = {*FACTORS, "m", "km", "mi", "deg", "metric", "imperial"}
    return all(speed_unit_named(word) or word in others for word in words)


def _add_vehicle_column(
    columns: dict[str, Column], batch: Batch, sheet: Sheet, options: ReadOptions
) -> None:
    """A bare "id" or "name" is the vehicle's if its values repeat."""
    if "vehicle_id" in {*columns, *options.columns} or options.vehicle_id or sheet.vehicle_id:
        return
    for name in sheet.names or ():
        if plain(name) in ("id", "name") and all(name != c.name for c in columns.values()):
            cells = as_text(batch.column(name))
            if 0 < 2 * pc.count_distinct(cells).as_py() <= len(batch) - 2 * cells.null_count:
                columns["vehicle_id"] = Column(name)
                sheet.note(f"{name!r} was taken as the vehicle. Map `vehicle_id` if it is not.")
                return


def _zone(positions: Positions, batch: Batch) -> str | None:
    lat, lon = positions.read(batch)
    placed = np.flatnonzero((np.abs(lat) <= 90) & (np.abs(lon) <= 180) & (lat != 0))
    return zone_at(lat[placed[0]], lon[placed[0]]) if len(placed) else None


def _settle_vehicle(
    plan: Plan, batch: Batch, time_s: np.ndarray, sheet: Sheet, options: ReadOptions
) -> None:
    plan.vehicle_id = sheet.vehicle_id or options.vehicle_id
    column = plan.columns.get("vehicle_id")
    if plan.vehicle_id or (column and any(parse_ids(batch.column(column.name))[1])):
        return
    plan.vehicle_id = sheet.name
    tracks = as_text(batch.column("track"))
    if tracks.null_count < len(batch):
        spans = pd.Series(time_s).groupby(np.asarray(tracks)).agg(["min", "max"]).sort_values("min")
        if (spans["min"] < spans["max"].cummax().shift()).any():
            plan.columns["vehicle_id"] = Column("track")
            sheet.note("Tracks overlap in time, so each was taken as a vehicle.")
            return
    sheet.note(f"No vehicle is named, so all rows are {sheet.name!r}. Pass or map `vehicle_id`.")


def _settle_era(
    plan: Plan, batch: Batch, time_s: np.ndarray, sheet: Sheet, options: ReadOptions
) -> None:
    """Tell simulated clocks, and week numbers that have rolled over, from real old dates."""
    past = time_s[time_s <= plan.latest_s]
    if not len(past):
        return
    newest_s, month_s = past.max(), 31 * DAY_S
    if (
        len(past) > 10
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


def _settle_speed(plan: Plan, batches: Replay, sheet: Sheet, options: ReadOptions) -> None:
    column = plan.columns["speed"]
    stated = speed_unit_named(column.unit) or sheet.speed_unit
    given = speed_unit_named(options.speed_unit)
    factors = speeds_and_units(next(iter(batches)).column(column.name))[1]
    if factors is not None and np.isfinite(factors).any():
        usual = factors[np.isfinite(factors)][0]
        given = next(unit for unit, factor in MPS_PER_UNIT.items() if factor == usual)

    def findings() -> Iterator[Evidence | None]:
        for batch in islice(batches, _SPEED_BATCHES):
            for start in range(0, len(batch), 20_000):
                part = Batch(batch.cells.slice(start, 20_000), batch.rows[start : start + 20_000])
                speed, factors = speeds_and_units(part.column(column.name))
                if factors is not None and given:
                    speed = speed * np.nan_to_num(factors / MPS_PER_UNIT[given], nan=1)
                ids = as_text(part.column(plan.columns.get("vehicle_id", Column("")).name))
                vehicle = np.asarray(pc.index_in(ids, pc.unique(ids), skip_nulls=False))
                lat, lon = (np.where(abs(a) <= 360, a, np.nan) for a in plan.positions.read(part))
                yield weigh_speeds(vehicle, plan.clock.read(part)[0], lat, lon, speed)

    plan.speed_unit, note = settle_unit(stated, given, findings())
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
    if plan.clock.unit and plan.clock.unit != "excel":
        plan.clock = replace(plan.clock, timezone=None)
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
