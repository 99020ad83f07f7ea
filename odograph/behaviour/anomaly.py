"""Normal against abnormal: each measure of a slice against comparable driving.

A measure is judged against a fence. It comes from the same place and heading if enough drivers
have passed, else from the same kind of road, and is never below a fixed floor. Only excess counts.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from odograph.arrays import Array, Floats, Floats32, Ints, readonly
from odograph.behaviour.evidence import NOTHING_COMPARABLE, PEER_BITS
from odograph.behaviour.measures import (
    CORNERING,
    OVER_LIMIT,
    PROBES,
    SPEED,
    SPELL_EXCESS_MPS,
    SPELL_LIMIT_MPS,
    SPELL_S,
)
from odograph.behaviour.norms import MEDIAN, TOP, UPPER, Norms
from odograph.behaviour.params import BehaviourParams
from odograph.jit import kernel
from odograph.ragged import Ragged
from odograph.roads.ways import ROAD_CLASSES
from odograph.units import KMH_PER_MPS

# What a measure was compared with.
BASES = ("fixed", "kind_of_road", "place", "fleet")
FIXED, KIND, PLACE, FLEET = range(4)

MOVING_MPS = 2.0
TOP_SPEED_MPS = 41.7  # abnormal where nothing at all is known of the road
# A kind of road excuses no more than this many times the floor, however its fleet drives.
MOST_EXCUSED = 2.0
_SHARE = CORNERING + 1  # in `floors`, after one for each measure
_CLASS_AND_PEER_BITS = 5 + PEER_BITS
_UNCLASSIFIED = ROAD_CLASSES.index("unclassified")


class Cases(NamedTuple):
    """Columns of the evidence, and then the rows of its norms."""

    values: Floats32
    spell: Floats32
    probe_mps: Floats32
    limit_mps: Floats32
    speed_doubt_mps: Floats32
    acceleration_doubt_mps2: Floats32
    place: Ints
    kind: Ints


class Verdicts(NamedTuple):
    """A row per slice, and for all but the first a column per measure."""

    anomaly_score: Floats32
    exceeded: Array
    basis: Array
    figures: Floats32
    usual: Floats32  # the median of a speed, and the fence of an acceleration
    obstacles: Array


@dataclass(frozen=True)
class Baselines:
    places: Norms
    kinds: Norms

    @staticmethod
    def fit(evidence: Ragged, params: BehaviourParams) -> "Baselines":
        values = np.where(evidence["obstacles"] == 0, evidence["values"], np.float32(np.nan))
        return Baselines(
            Norms.fit(*_passes(evidence, values), params.min_passes, params.min_drivers),
            Norms.fit(*_moving(evidence, values), params.min_slices, params.min_drivers),
        )

    def judge(self, evidence: Ragged, params: BehaviourParams) -> dict[str, Array]:
        """The columns of `Verdicts`, `abnormal`, and how long the limit was exceeded."""
        cases = Cases(
            **evidence.select(Cases._fields[:-2]).columns,
            place=readonly(self.places.find(_places(evidence))),
            kind=readonly(self.kinds.find(_kinds(evidence))),
        )
        shape = cases.values.shape
        out = Verdicts(
            np.full(evidence.rows, np.nan, np.float32),
            np.zeros(shape, np.bool_),
            np.zeros(shape, np.int8),
            cases.values.copy(),
            np.zeros(shape, np.float32),
            evidence["obstacles"].copy(),
        )
        floors = [
            params.least_excess_mps,
            params.least_speed_mps,
            params.least_acceleration_mps2,
            params.least_braking_mps2,
            params.least_cornering_mps2,
            params.least_excess_share,
        ]
        norms = readonly(self.places.quantiles), readonly(self.kinds.quantiles)
        _judge(cases, *norms, readonly(floors, np.float64), out)
        out.basis[(out.basis == KIND) & (evidence["road_class"] < 0)[:, None]] = FLEET
        figures = out.figures.astype(np.float16)
        figures[:, OVER_LIMIT] = cases.spell[:, SPELL_EXCESS_MPS]
        return out._asdict() | {
            "abnormal": out.anomaly_score >= 1,
            "usual": out.usual.astype(np.float16),
            "figures": figures,
            "over_limit_s": cases.spell[:, SPELL_S].astype(np.float16),
        }


def _passes(evidence: Ragged, values: Floats32) -> tuple[Ints, Array, Floats32]:
    """The place, driver and measures of each trip's pass through a place.

    A pass counts once however long it stays, by the most that it showed.
    """
    by_probe = np.repeat(values, PROBES, axis=0)
    # Added rather than assigned, so that a speed that cannot be measured stays NaN.
    by_probe[:, SPEED] += (evidence["probe_mps"] - evidence["values"][:, [SPEED]]).ravel()
    places = _places(evidence).ravel()
    passes = pd.factorize(places)[0] << 32 | np.repeat(evidence.group, PROBES)
    order = np.flatnonzero(places >= 0)
    order = order[np.argsort(passes[order])]
    starts = np.flatnonzero(np.diff(passes[order], prepend=-1))
    first, most = order[starts], np.fmax.reduceat(by_probe[order], starts)
    return places[first], evidence["driver"][first // PROBES], most


def _moving(evidence: Ragged, values: Floats32) -> tuple[Ints, Array, Floats32]:
    """The kind of road, driver and measures of each slice in motion."""
    moving = evidence["speed_mean"] > MOVING_MPS
    values = values[moving]
    # Roads of unknown class are no one kind: a motorway would be judged by town streets.
    values[np.isin(evidence["road_class"][moving], (-1, _UNCLASSIFIED)), SPEED] = np.nan
    return _kinds(evidence)[moving], evidence["driver"][moving], values


def _places(evidence: Ragged) -> Ints:
    """Negative without a place. The class parts a motorway from the street beside it."""
    return evidence["places"] << _CLASS_AND_PEER_BITS | _peers(evidence)[:, None]


def _kinds(evidence: Ragged) -> Ints:
    """A kind of road is a class and a limit, to the nearest 10 km/h."""
    limit_kmh = np.nan_to_num(evidence["limit_mps"] * KMH_PER_MPS, nan=0.0, posinf=999.0)
    return np.rint(limit_kmh / 10).astype(np.int64) << _CLASS_AND_PEER_BITS | _peers(evidence)


def _peers(evidence: Ragged) -> Ints:
    return (evidence["road_class"].astype(np.int64) + 1) << PEER_BITS | evidence["peers"]


@kernel
def _norm(quantiles: Floats32, row: int, measure: int, basis: int) -> tuple[float, float]:
    """The usual value, and the most that is ordinary. NaN without a norm."""
    if row < 0:
        return math.nan, math.nan
    median, upper = float(quantiles[row, measure, MEDIAN]), float(quantiles[row, measure, UPPER])
    if measure == OVER_LIMIT:  # only traffic that mostly breaks a limit excuses breaking it
        return median, median
    if measure > SPEED:  # peaks of acceleration have a long tail
        return median, upper + 2.0 * (upper - median)
    if measure == SPEED and basis == KIND:  # roads of one kind differ, so only the top stands out
        return median, max(2.0 * upper - median, quantiles[row, measure, TOP])
    return median, upper + 0.5 * (upper - median)


@kernel
def _floor(measure: int, usual: float, limit_mps: float, basis: int, floors: Floats) -> float:
    """The lowest fence: clear of the usual value, and of what is harmless anywhere."""
    excess_mps, share = floors[OVER_LIMIT], floors[_SHARE]
    if measure == OVER_LIMIT:
        return max(excess_mps, share * min(limit_mps, TOP_SPEED_MPS), usual + 0.5 * excess_mps)
    if measure != SPEED:
        return max(floors[measure], usual + 0.25 * floors[measure])
    least = max(floors[SPEED], usual + max(excess_mps, share * usual))
    if basis == FIXED:
        least = max(least, TOP_SPEED_MPS)
    # Keeping to the limit is never too fast. Where there is none, only the place can tell.
    if limit_mps < np.inf or (limit_mps > 0 and basis != PLACE):
        least = max(least, limit_mps + excess_mps)
    return least


@kernel
def _kind_norm(
    kinds: Floats32, row: int, measure: int, limit_mps: float, floors: Floats
) -> tuple[float, float, int]:
    """`_norm` for a kind of road, and its basis: `FIXED` and zeros if there is none."""
    median, fence = _norm(kinds, row, measure, KIND)
    if math.isnan(median):
        return 0.0, 0.0, FIXED
    if measure == SPEED:
        return median, fence, KIND
    floor = _floor(measure, 0.0, limit_mps, KIND, floors)
    return min(median, floor), min(fence, MOST_EXCUSED * floor), KIND


@kernel
def _verdict(measure: int, value: float, median: float, fence: float) -> tuple[float, float]:
    """A score that is 0 at the median and 1 at the fence, and the value to show as usual."""
    # Most slices hold no acceleration at all, so its median tells a reader nothing.
    return max(value - median, 0.0) / (fence - median), fence if measure > SPEED else median


@kernel
def _judge(cases: Cases, places: Floats32, kinds: Floats32, floors: Floats, out: Verdicts) -> None:
    for row in range(len(cases.values)):
        for measure in range(CORNERING + 1):
            if out.obstacles[row, measure]:
                continue
            limit_mps, doubt = float(cases.spell[row, SPELL_LIMIT_MPS]), cases.speed_doubt_mps[row]
            if measure == SPEED:
                limit_mps = float(cases.limit_mps[row])
            elif measure > SPEED:
                doubt = cases.acceleration_doubt_mps2[row]
            value, score, usual, basis = float(cases.values[row, measure]), np.inf, 0.0, FIXED
            placed = False
            # The mildest of the probes' verdicts stands, since a place's edges are arbitrary.
            for probe in range(PROBES):
                median, fence = _norm(places, cases.place[row, probe], measure, PLACE)
                if math.isnan(median):
                    continue
                placed = True
                value = cases.probe_mps[row, probe] if measure == SPEED else value
                fence = max(fence, _floor(measure, median, limit_mps, PLACE, floors)) + doubt
                against, shown = _verdict(measure, value, median, fence)
                if against < score:
                    score, usual, basis = against, shown, PLACE
                    out.figures[row, measure] = value
            if not placed:
                median, fence, source = _kind_norm(
                    kinds, cases.kind[row], measure, limit_mps, floors
                )
                fence = max(fence, _floor(measure, median, limit_mps, source, floors)) + doubt
                against, shown = _verdict(measure, value, median, fence)
                if against < score:
                    score, usual, basis = against, shown, source
            if measure == SPEED and basis == FIXED and score < 1:
                out.obstacles[row, measure] = NOTHING_COMPARABLE
                continue
            out.exceeded[row, measure] = np.float32(score) >= 1
            out.basis[row, measure], out.usual[row, measure] = basis, usual
            if not out.anomaly_score[row] >= score:
                out.anomaly_score[row] = score
