"""Which slices are abnormal, and why. This finds nothing of its own: it reads an assessment.

A slice is abnormal if it holds part of an event that was not dismissed, or a stretch that was far
faster than is usual at that place and hour.
"""

from typing import Any

import numpy as np
import pandas as pd

from odograph.arrays import Array, Floats, Ints, offsets_of, ranges
from odograph.errors import require
from odograph.events.detection import SPEEDING, Examined
from odograph.events.manoeuvres import JUST_UNDER, SHARP_WINDOW_S
from odograph.events.motion import ROUNDING_S, Motion, Runs
from odograph.events.review import Review
from odograph.ragged import Ragged
from odograph.scoring.ledger import Assessment
from odograph.scoring.model import ScoreModel, assessments
from odograph.scoring.params import PACE, ScoreParams
from odograph.scoring.stretches import SCATTERS, TOWN_MPS
from odograph.slicing.result import Slices, checked_slices
from odograph.units import KMH_PER_MPS, MPS_PER_UNIT

MEASURES = ("over_limit", "speed", "acceleration", "braking", "cornering")
OVER_LIMIT, SPEED = range(2)
_OF_KIND = (OVER_LIMIT, 2, 3, 4)  # the measure of each kind of event
# Why a measure cannot be taken. 0 means that it can.
OBSTACLES = (None, "too_sparse", "poor_gps", "no_limit", "nothing_comparable")
TOO_SPARSE, POOR_GPS, NO_LIMIT, NOTHING_COMPARABLE = range(1, 5)
# What `judge` gives.
VERDICT_COLUMNS = {
    "anomaly_score": "f4",
    "exceeded": f"({len(MEASURES)},)?",
    "figures": f"({len(MEASURES)},)f2",
    "usual_mps": "f2",
    "over_limit_s": "f4",
    "obstacles": f"({len(MEASURES)},)i1",
}
SPEED_UNITS = {"km/h": KMH_PER_MPS, "mph": 1 / MPS_PER_UNIT["mph"]}

# A stretch is abnormal this many of its place's standard deviations above the usual speed.
FAST_SCATTERS = 2.5
_HARSH = dict(enumerate(("accelerated", "braked", "cornered"), SPEED + 1))


def judge_slices(
    slices: Slices,
    params: ScoreParams | None = None,
    review: Review | None = None,
    model: ScoreModel | None = None,
    timezone: str | None = None,
) -> Ragged:
    """`judge`, by the standards that `scorecards` uses with the same arguments."""
    source = checked_slices(slices).trajectories if slices.matched is None else slices.matched
    spans = slices.table.select(["start_s", "end_s", "interval_s"])
    trips, parts = [], []
    for rows, found in assessments(source, params, review, model, timezone):
        trips.append(rows)
        parts.append(judge(found, spans.take(rows)))
    return Ragged.concat(parts).take(np.argsort(np.concatenate(trips)))


def judge(found: Assessment, slices: Ragged) -> Ragged:
    """A row of compact numbers for each row of `Slices.table` of the same trips.

    `anomaly_score` is the highest of the measures, each as a share of its threshold, and NaN if
    none could be taken. `exceeded`, `figures` and `obstacles` have a column for each measure.
    """
    events, shape = found.events, (slices.rows, len(MEASURES))
    steps = _steps_under(events.motion, slices)
    levels, figures = np.empty(shape, np.float32), np.zeros(shape, np.float16)
    for kind, measure in enumerate(_OF_KIND):
        levels[:, measure] = np.minimum(steps.reduce(np.fmax, events.levels[kind]), JUST_UNDER)
        rows, event, level = _events_under(found, kind, steps)
        levels[rows, measure] = level
        if kind == SPEEDING:
            figures[rows, measure] = (events.table["speed_mps"] - events.table["limit_mps"])[event]
            over_limit_s = np.zeros(slices.rows, np.float32)
            over_limit_s[rows] = (events.table["end_s"] - events.table["start_s"])[event]
        else:
            figures[rows, measure] = events.table["acceleration_mps2"][event]
    levels[:, SPEED], figures[:, SPEED], usual_mps = _pace_under(found, steps)
    columns = {
        "anomaly_score": np.fmax.reduce(levels, axis=1),
        "exceeded": levels >= 1,
        "figures": figures,
        "usual_mps": usual_mps.astype(np.float16),
        "over_limit_s": over_limit_s,
        "obstacles": np.isnan(levels) * _obstacles(events, steps, slices["interval_s"]),
    }
    return Ragged(slices.offsets, columns)


def _steps_under(m: Motion, slices: Ragged) -> Runs:
    """The steps of the motion that each slice overlaps."""
    first = offsets_of(np.bincount(m.trip, minlength=len(slices)))
    first, last = first[:-1], first[1:] - 1
    # On this clock the trips follow each other, so that one search serves them all.
    lasts_s = m.time_s[last] - m.time_s[first] + 1
    shift_s = np.cumsum(lasts_s) - lasts_s - m.time_s[first]
    clock_s, trip = m.time_s + shift_s[m.trip], slices.group
    since, until = (
        np.minimum(clock_s.searchsorted(at_s + shift_s[trip]), last[trip])
        for at_s in (slices["start_s"] + ROUNDING_S, slices["end_s"] - ROUNDING_S)
    )
    return Runs(since, until, until)


def _highest(steps: Runs, knots: int, first: Ints, last: Ints, level: Floats) -> Ints:
    """For each run of steps, which of some other runs that it meets has the highest level, or -1.

    Those others lead from the knots `first` to `last`, and do not overlap much.
    """
    order, rank = np.argsort(level, kind="stable"), np.full(knots, -1)
    lengths = (last - first)[order]
    np.maximum.at(
        rank, ranges(first[order] + 1, lengths), np.repeat(np.arange(len(order)), lengths)
    )
    return np.append(order, -1)[steps.reduce(np.maximum, rank)]


def _events_under(found: Assessment, kind: int, steps: Runs) -> tuple[Ints, Ints, Floats]:
    """The slices that hold an event of a kind that stands, the worst of each, and its level.

    Slices overlap, so an event lies in two or more. One that is not charged in full, as at a bend
    that everyone takes so fast, marks only the slice that it is most central in.
    """
    events, table = found.events, found.events.table
    own = np.flatnonzero((table["kind"] == kind) & (table["dismissal"] < 0))
    level = np.fmax(events.levels[kind, table["peak"][own]], 1.0)
    worst = _highest(steps, len(events.motion.trip), table["first"][own], table["last"][own], level)
    rows = np.flatnonzero(worst >= 0)
    off_centre = abs((steps.first + steps.last)[rows] / 2 - table["peak"][own[worst[rows]]])
    rows = rows[np.argsort(off_centre, kind="stable")]
    in_full = (found.charged >= table["severity"])[own]
    rows = rows[~pd.Index(worst[rows]).duplicated() | in_full[worst[rows]]]
    return rows, own[worst[rows]], level[worst[rows]]


def _pace_under(found: Assessment, steps: Runs) -> Floats:
    """The level, speed and usual speed of the fastest stretch whose middle is in each slice."""
    pace = found.parts[PACE]
    own = np.flatnonzero(pace.measured)
    speed_mps, usual_mps = pace.value[own], pace.usual[own]
    above = np.minimum(np.log(speed_mps / usual_mps), pace.ceiling[own])
    trust = np.minimum(pace.weight[own] * TOWN_MPS / speed_mps, 1)
    level = np.maximum(above, 0) * np.sqrt(trust) / (FAST_SCATTERS * SCATTERS[0])
    level = np.where(speed_mps > TOWN_MPS, level, np.minimum(level, JUST_UNDER))
    middle = (pace.first[own] + pace.last[own]) // 2
    fastest = _highest(steps, len(found.events.motion.trip), middle, middle + 1, level)
    return np.pad([level, speed_mps, usual_mps], ((0, 0), (0, 1)), constant_values=np.nan)[
        :, fastest
    ]


def _obstacles(events: Examined, steps: Runs, interval_s: Array) -> Array:
    """(slice, measure): why it was not taken, if it was not."""
    m, obstacles = events.motion, np.empty((len(interval_s), len(MEASURES)), np.int8)
    sound = m.joined & ~np.isnan(events.steps.speed_mps)
    held, placed = (steps.reduce(np.logical_or, sound & ok) for ok in (m.on_this_road, m.precise))
    obstacles[:, OVER_LIMIT] = np.where(held, NO_LIMIT, POOR_GPS)
    obstacles[:, SPEED] = np.where(placed, NOTHING_COMPARABLE, POOR_GPS)
    obstacles[:, SPEED + 1 :] = np.where(interval_s > SHARP_WINDOW_S, TOO_SPARSE, POOR_GPS)[:, None]
    return obstacles


def worded(verdicts: Ragged, speed_unit: str = "km/h") -> dict[str, Any]:
    """The columns that users see. `abnormal` is missing where nothing could be judged."""
    score = verdicts["anomaly_score"]
    return {
        "abnormal": pd.arrays.BooleanArray(score >= 1, np.isnan(score)),
        "anomaly_score": score,
        "reasons": _reasons(verdicts, speed_unit),
        "not_measurable": _not_measurable(verdicts),
    }


def _reasons(verdicts: Ragged, unit: str) -> Array:
    """For each slice, a tuple of sentences that say why it is abnormal; empty if it is not."""
    require("Labels", {"speed_unit is 'km/h' or 'mph'": unit in SPEED_UNITS})
    found, scale = np.empty(verdicts.rows, object), SPEED_UNITS[unit]
    found.fill(())
    for row, measure in np.argwhere(verdicts["exceeded"]).tolist():
        figure = float(verdicts["figures"][row, measure])
        if measure == OVER_LIMIT:
            lasted_s = verdicts["over_limit_s"][row]
            sentence = f"up to {figure * scale:.0f} {unit} over the limit for {lasted_s:.0f} s"
        elif measure == SPEED:
            usual = float(verdicts["usual_mps"][row]) * scale
            sentence = f"held {figure * scale:.0f} {unit}; {usual:.0f} {unit} is usual here"
        else:
            sentence = f"{_HARSH[measure]} at {figure:.1f} m/s²"
        found[row] += (sentence,)
    return found


def _not_measurable(verdicts: Ragged) -> Array:
    """For each slice, a dict from each of `MEASURES` that was not judged to one of `OBSTACLES`.

    Slices with the same obstacles share one dict.
    """
    shape = (len(OBSTACLES),) * len(MEASURES)
    which, cases = pd.factorize(np.ravel_multi_index(verdicts["obstacles"].T, shape))
    named = [
        {name: OBSTACLES[code] for name, code in zip(MEASURES, codes, strict=True) if code}
        for codes in zip(*np.unravel_index(cases, shape), strict=True)
    ]
    return np.array(named, object)[which]
