"""Events, the ordinary manoeuvres among them, and how far each kind could be measured."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from odograph.arguments import strict
from odograph.arrays import Array, Bools, Floats, Floats32, Ints, readonly
from odograph.events.limits import EVENT_LIMIT_SOURCES, VEHICLE_CAP, limits_in_force
from odograph.events.manoeuvres import Rates, measure_rates
from odograph.events.motion import ROUNDING_S, Motion, Runs
from odograph.events.params import EventParams
from odograph.events.review import KINDS, Review
from odograph.events.speeding import Steps, judge_steps
from odograph.geometry import geo_frame
from odograph.localtime import timestamps
from odograph.matching.matched import Matched, MatchFlag, matched_blocks
from odograph.ragged import Ragged
from odograph.slicing.route import Route
from odograph.trajectories import Trajectories
from odograph.units import KMH_PER_MPS

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

SPEEDING, HARSH_ACCELERATION, HARSH_BRAKING, HARSH_CORNERING = range(len(KINDS))
STEADY_MPS2 = 0.3  # a manoeuvre lasts until the speed is steadier than this
LEAST_CHANGE_MPS = 2.5
LEAST_CORNER_MPS2 = 1.5
DOUBTED_MPS2 = 2.5  # harder rates, and any that would be events, must be borne out
# So that kinds can be listed together: 20 % over the limit for this far weighs as a harsh brake.
SEVERITY_M = 0.2 * 500.0
_LEAST_TOLERANCE_MPS = 0.1  # to divide by
_KNOTS = ("first", "last", "since", "peak")  # columns that mean nothing without the motion

Columns = dict[str, Array]


@dataclass(frozen=True)
class Events:
    """`table` has a group per trajectory and a row per event, in order of time.

    - `kind` (an index into `KINDS`), `start_s`, `end_s`, `distance_m`.
    - At its worst moment, `peak_s`: `lat`, `lon`, `speed_mps`, `way_id`, `backward`; for speeding
      `limit_mps` and `limit_source`, and otherwise `acceleration_mps2`, a magnitude.
    - `severity`: for speeding, the share over the limit times the distance, in `SEVERITY_M`;
      otherwise the square of the acceleration over its threshold.
    - `dismissal`: an index into the review's dismissals, or -1.

    `measured_m[trajectory, kind]` is the distance on which an event would have shown.
    """

    trajectories: Trajectories
    table: Ragged
    measured_m: Floats

    def __len__(self) -> int:
        return self.table.rows

    def frame(self) -> pd.DataFrame:
        """One row per event."""
        table = self.table
        shown = ("lat", "lon", "distance_m", "speed_mps", "limit_mps", "acceleration_mps2")
        columns = {
            "kind": pd.Categorical.from_codes(table["kind"], KINDS),
            "start": timestamps(table["start_s"]),
            "end": timestamps(table["end_s"]),
            "peak": timestamps(table["peak_s"]),
            "duration_s": table["end_s"] - table["start_s"],
            **{name: table[name] for name in shown},
            "excess_mps": table["speed_mps"] - table["limit_mps"],
            "limit_source": pd.Categorical.from_codes(table["limit_source"], EVENT_LIMIT_SOURCES),
            **{name: table[name] for name in ("way_id", "backward", "severity")},
            "dismissed": table["dismissal"] >= 0,
        }
        return self.trajectories.keyed(table.group, columns)

    def geo_frame(self) -> "GeoDataFrame":
        """`frame`, with a point at each event's worst moment."""
        return geo_frame(self.frame())


@dataclass(frozen=True)
class Examined(Events):
    """Events with the `motion` and `steps` that show them, at about 175 bytes a fix.

    `table` also has rows of `motion`: an event's `first` and `last`, and its worst moment, from
    `since` to `peak`. `manoeuvres` has the same columns for every corner and change of speed,
    harsh or not, and `change_mps`. On `manoeuvre_m` of each trip, a change of speed would show.

    `levels[kind, knot]` is each step's measure as a share of the threshold of that kind of event,
    or NaN where one would not have shown.
    """

    manoeuvres: Ragged
    manoeuvre_m: Floats
    motion: Motion
    steps: Steps
    levels: Floats32


@strict
def find_events(
    source: Matched | Trajectories,
    params: EventParams | None = None,
    review: Review | None = None,
) -> Events:
    """Sustained speeding, and harsh acceleration, braking and cornering. Roads are optional."""
    tables, measured_m = [], []
    for block in matched_blocks(source):
        found = examine(block, params, review)
        tables.append(found.table.select(n for n in found.table.columns if n not in _KNOTS))
        measured_m.append(found.measured_m)
    trajectories = source.trajectories if isinstance(source, Matched) else source
    return Events(trajectories, Ragged.concat(tables), np.concatenate(measured_m))


def examine(
    matched: Matched, params: EventParams | None = None, review: Review | None = None
) -> Examined:
    """`find_events` on all the trips at once, keeping what scores need."""
    params, review = params or EventParams(), review or Review()
    m, trips = Motion.of(matched), matched.trajectories.trips
    matched = limits_in_force(matched, params, review)
    rules = params.rules(trips["vehicle_type"])
    speeding, steps, over_limit = _speeding(matched, m, rules)
    harsh, manoeuvres, rates = _manoeuvres(matched, m, rules)

    def reviewed(parts: list[Columns]) -> Ragged:
        table = _by_trip(parts, len(trips))
        return table.assign(dismissal=review.covering(trips["vehicle_id"], table))

    def total_m(step_m: Floats) -> Floats:
        return np.bincount(m.trip, step_m, len(trips)).astype(np.float64)

    step_m = np.diff(m.along_m, prepend=0.0)
    sharp_m, corner_m, manoeuvre_m = (
        total_m(np.where(shown, step_m, 0))
        for shown in (rates.sharp, ~np.isnan(rates.across_mps2), ~np.isnan(rates.along_mps2))
    )
    along_mps2 = np.where(rates.sharp, rates.along_mps2, np.nan)
    levels = [over_limit] + [
        np.maximum(rate_mps2, 0) / rules[f"{kind}_mps2"][m.trip]
        for kind, rate_mps2 in zip(
            KINDS[1:], (along_mps2, -along_mps2, rates.across_mps2), strict=True
        )
    ]
    return Examined(
        trajectories=matched.trajectories,
        table=reviewed([speeding, *harsh]),
        manoeuvres=reviewed(manoeuvres),
        measured_m=np.stack([total_m(steps.measured_m), sharp_m, sharp_m, corner_m], axis=1),
        manoeuvre_m=manoeuvre_m,
        motion=m,
        steps=steps,
        levels=np.array(levels, np.float32),
    )


def _manoeuvres(
    matched: Matched, m: Motion, rules: Columns
) -> tuple[list[Columns], list[Columns], Rates]:
    """Each kind's harsh events, each kind's manoeuvres, and the rates that show them."""
    thresholds = {kind: rules[f"{KINDS[kind]}_mps2"] for kind in range(1, len(KINDS))}
    doubted = np.minimum(thresholds[HARSH_ACCELERATION], thresholds[HARSH_BRAKING])
    rates = Rates.unmeasured(m.trip.size)
    measure_rates(m, readonly(np.minimum(doubted, DOUBTED_MPS2)), rates)

    harsh, manoeuvres = [], []
    for kind, sign in ((HARSH_ACCELERATION, 1), (HARSH_BRAKING, -1)):
        rate_mps2 = sign * rates.along_mps2
        runs = Runs.of(rate_mps2 >= STEADY_MPS2, rate_mps2)
        change_mps = sign * (m.speed_mps[runs.last] - m.speed_mps[rates.since[runs.first]])
        large = change_mps >= LEAST_CHANGE_MPS
        runs = runs.where(large)
        found = _rated(matched, m, kind, runs, rates.since, rate_mps2, thresholds[kind])
        harsh.append(_only(found, (found["severity"] >= 1) & rates.sharp[runs.peak]))
        manoeuvres.append(found | {"change_mps": change_mps[large]})

    across, least = rates.across_mps2, thresholds[HARSH_CORNERING]
    runs = Runs.of(across >= np.minimum(LEAST_CORNER_MPS2, least)[m.trip], across)
    found = _rated(matched, m, HARSH_CORNERING, runs, rates.turn_since, across, least)
    harsh.append(_only(found, found["severity"] >= 1))
    manoeuvres.append(found | {"change_mps": np.zeros(len(runs.peak))})
    return harsh, manoeuvres, rates


def _speeding(matched: Matched, m: Motion, rules: Columns) -> tuple[Columns, Steps, Floats]:
    """The speeding events, the steps that show them, and each step's excess in tolerances."""
    route = Route.of(matched)
    steps = Steps.unmeasured(m.trip.size)
    judge_steps(m, route, readonly(rules["cap_kmh"] / KMH_PER_MPS), steps)

    share = np.where(steps.segment < 0, 0.0, rules["tolerance_share"][m.trip])
    tolerance_mps = np.maximum(
        rules["tolerance_kmh"][m.trip] / KMH_PER_MPS, share * steps.limit_mps
    )
    excess_mps, step_s = steps.speed_mps - steps.limit_mps, np.diff(m.time_s, prepend=0.0)
    # Hovering around the tolerance is one event, which ends when half of it is given back.
    runs = Runs.of(excess_mps > 0.5 * tolerance_mps, excess_mps - tolerance_mps)
    over_s = runs.reduce(np.add, step_s * (excess_mps - steps.doubt_mps > tolerance_mps))
    needed_s = np.maximum(rules["min_speeding_s"][m.trip[runs.peak]] - ROUNDING_S, ROUNDING_S)
    runs = runs.where(over_s >= needed_s)

    segment = steps.segment[runs.peak]
    over_m = runs.reduce(np.add, excess_mps / steps.limit_mps * steps.speed_mps * step_s)
    found = _described(matched, m, SPEEDING, runs.first - 1, runs, segment) | {
        "speed_mps": steps.speed_mps[runs.peak],
        "limit_mps": steps.limit_mps[runs.peak],
        "limit_source": np.where(segment < 0, VEHICLE_CAP, route.limit_source[segment]),
        "severity": over_m / SEVERITY_M,
    }
    over_limit = np.maximum(excess_mps, 0) / np.maximum(tolerance_mps, _LEAST_TOLERANCE_MPS)
    return found, steps, np.where(steps.measured_m > 0, over_limit, np.nan)


def _rated(
    matched: Matched, m: Motion, kind: int, runs: Runs, since: Ints, rate: Floats, least: Floats
) -> Columns:
    """Runs of a `rate` (by knot) as manoeuvres. Those of `least` (by trip) have a severity of 1."""
    peak = runs.peak
    speed_mps = np.fmax(m.speed_mps[peak], m.speed_mps[since[peak]] * (kind == HARSH_BRAKING))
    segment = np.full(peak.size, -1)
    return _described(matched, m, kind, since[runs.first], runs, segment) | {
        "speed_mps": speed_mps,
        "acceleration_mps2": rate[peak],
        "since": since[peak],
        "severity": (rate[peak] / least[m.trip[peak]]) ** 2,
    }


def _described(
    matched: Matched, m: Motion, kind: int, start: Ints, runs: Runs, segment: Ints
) -> Columns:
    """What all kinds share. The road is the path's `segment`, or else that of the peak's fix."""
    peak, fixes, path = runs.peak, matched.fixes, matched.path
    way_id, flags = (
        np.where(segment < 0, fixes[name][m.fix[peak]], path[name][segment])
        for name in ("way_id", "flags")
    )
    return {
        "trip": m.trip[peak],
        "kind": np.full(peak.size, kind, np.int8),
        "first": start,
        "last": runs.last,
        "since": peak - 1,
        "peak": peak,
        "start_s": m.time_s[start],
        "end_s": m.time_s[runs.last],
        "peak_s": m.time_s[peak],
        "distance_m": m.along_m[runs.last] - m.along_m[start],
        "lat": m.road_lat[peak],
        "lon": m.road_lon[peak],
        "way_id": way_id,
        "backward": flags & MatchFlag.BACKWARD > 0,
        "limit_mps": np.full(peak.size, np.nan),
        "limit_source": np.full(peak.size, -1),
        "acceleration_mps2": np.full(peak.size, np.nan),
    }


def _only(columns: Columns, keep: Bools) -> Columns:
    return {name: column[keep] for name, column in columns.items()}


def _by_trip(parts: list[Columns], trips: int) -> Ragged:
    columns: dict[str, Any] = {name: np.concatenate([p[name] for p in parts]) for name in parts[0]}
    trip = columns.pop("trip")
    order = np.lexsort((columns["start_s"], trip))
    offsets = np.searchsorted(trip[order], np.arange(trips + 1))
    return Ragged(offsets, {name: column[order] for name, column in columns.items()})
