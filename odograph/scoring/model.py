"""How a fleet usually drives, frozen, and each trip's evidence against that."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd

from odograph.archive import Contents, Stored
from odograph.arrays import Bools, Floats, Ints
from odograph.blocks import blocks_by
from odograph.events.detection import Evidence, examine
from odograph.events.params import EventParams
from odograph.events.review import Review
from odograph.fixes import HEAVY_TYPES
from odograph.matching.matched import Matched, as_matched, matched_blocks
from odograph.scoring.baselines import Baseline, Cases
from odograph.scoring.comparison import (
    FINE,
    MANOEUVRE_SCATTER,
    Compared,
    bounded,
    compare_manoeuvres,
    compare_speeds,
    compare_steadiness,
    excused,
    highest_limits_mps,
    manoeuvre_cases,
    part_of,
)
from odograph.scoring.ledger import Assessment, assessed
from odograph.scoring.months import fitted_on, summaries
from odograph.scoring.params import ACCELERATION, PARTS, STEADINESS, ScoreParams
from odograph.scoring.stretches import LEAST_S, SCATTERS, Stretches, stretches
from odograph.trajectories import Trajectories, checked

Driving = Matched | Trajectories
_FIELDS = ("contexts", "usual", "trust")  # of a baseline
_CENTRING_ROUNDS = 10
_HALF_BELIEVED = 5  # the weight of evidence at which a driver counts as half a driver
_TINY = 1e-9  # keeps a divisor above 0


class _Moves(NamedTuple):
    """A batch's manoeuvres."""

    trip: Ints
    kind: Ints
    cases: Cases


_Rows = TypeVar("_Rows", Stretches, _Moves)


def _in_order(parts: list[_Rows], rank: Ints) -> _Rows:
    """The rows of all batches, with their trips numbered and sorted by `rank`."""
    *columns, cases = zip(*parts, strict=True)
    trip = rank[np.concatenate([part.trip for part in parts])]
    order = np.argsort(trip, kind="stable")
    joined: list[Any] = [np.concatenate(column)[order] for column in columns]
    joined.append(Cases.concat(list(cases)).take(order))
    return type(parts[0])(*joined)._replace(trip=trip[order])


@dataclass(frozen=True)
class ScoreModel(Stored):
    """Aggregates only. One fitted on nothing, or on under three drivers, compares nothing."""

    KIND = "score model"
    stretches: Baseline
    manoeuvres: Baseline
    centres: Floats  # (part, band): the average driver's excess, which is taken off everyone's

    @classmethod
    def fit(cls, source: Driving | Iterable[Driving], params: EventParams | None = None) -> Self:
        """Fit on trips, or on batches of them. Of `params`, the default vehicle type matters."""
        types = EventParams((params or EventParams()).default_vehicle_type)
        thinned: list[list[Stretches]] = [[] for _ in LEAST_S]
        moves, trips, count = [], [], 0
        for batch in [source] if isinstance(source, Driving) else source:
            for block in matched_blocks(batch):
                events = examine(block, types)
                heavy, table = _heavy(events, types), events.manoeuvres
                # Dense trips also show what is usual to those with slower trackers.
                for band, parts in enumerate(thinned):
                    s = stretches(events.motion, heavy, band)
                    parts.append(s._replace(trip=s.trip + count))
                cases = manoeuvre_cases(events, heavy)
                moves.append(_Moves(table.group + count, table["kind"], cases))
                trips.append(summaries(block.trajectories))
                count += len(block)
        if not count:
            return cls.fit(Trajectories.from_arrays([0.0], [0.0], [0.0]))

        # Sums are taken in the order of the trips' content, so that they always round alike.
        keys = ["driver_id", "vehicle_id", "start_s", "end_s", "fix_count"]
        ordered = pd.concat(trips, ignore_index=True).sort_values(keys)
        rank, driver = np.argsort(ordered.index), pd.factorize(ordered["driver_id"])[0]
        bands = [_in_order(parts, rank) for parts in thinned]
        moved, centring = _in_order(moves, rank), _Centring(driver.max() + 1)
        places = _fit_stretches([(s, driver[s.trip]) for s in bands], centring)
        return cls(places, _fit_manoeuvres(moved, driver[moved.trip], centring), centring.centres())

    def assess(
        self, source: Driving, params: ScoreParams | None = None, review: Review | None = None
    ) -> Assessment:
        """Each trip's events and evidence. None depends on the other trips given."""
        matched, params = as_matched(source), params or ScoreParams()
        events = examine(matched, params, review)
        heavy, known = _heavy(events, params), self.stretches.contexts & 1  # their last bit
        if known.size and known.min() == known.max():  # fitted on one class, or before any was set
            heavy[:] = known[0]
        s = stretches(events.motion, heavy)
        usual, weight = self.stretches.expect(s.cases)
        counted = ~excused(events, s)
        speeds = compare_speeds(s, usual, weight, highest_limits_mps(events, s))
        parts = {p: found._replace(weight=found.weight * counted) for p, found in speeds.items()}
        parts[STEADINESS] = compare_steadiness(s, usual)
        manoeuvres = compare_manoeuvres(events, heavy, self.manoeuvres)
        for part in range(ACCELERATION, len(PARTS)):
            own = part_of(events.manoeuvres["kind"]) == part
            parts[part] = Compared(*(column[own] for column in manoeuvres))
        for part, found in parts.items():
            centred = found.excess - self.centres[part, found.band]
            parts[part] = found._replace(excess=np.minimum(centred, found.ceiling))
        return assessed(events, parts, matched.distance_m, params)

    def contents(self) -> Contents:
        arrays = {"centres": self.centres}
        for name in ("stretches", "manoeuvres"):
            baseline = getattr(self, name)
            arrays |= {f"{name}.{field}": getattr(baseline, field) for field in _FIELDS}
        return Contents({}, arrays)

    @classmethod
    def restore(cls, contents: Contents) -> Self:
        places, kinds = (
            Baseline(*(contents.arrays[f"{name}.{field}"] for field in _FIELDS))
            for name in ("stretches", "manoeuvres")
        )
        return cls(places, kinds, contents.arrays["centres"])


def assessments(
    source: Driving,
    params: ScoreParams | None = None,
    review: Review | None = None,
    model: ScoreModel | None = None,
    timezone: str | None = None,
) -> Iterator[tuple[Ints, Assessment]]:
    """Some trips at a time, with their row numbers. There is always one assessment.

    Each trip is held to the standard of its month in `timezone`, or else all to one `model`.
    """
    trips = source.trajectories if isinstance(source, Matched) else checked(source)
    listed = summaries(trips, timezone)

    def blocks(rows: Ints) -> list[Ints]:
        return [rows[some] for some in blocks_by(np.arange(len(rows)), trips.fixes.lengths[rows])]

    for month in listed["month"].unique() if len(trips) else [0]:
        standard = model or ScoreModel.fit(
            map(source.take, blocks(fitted_on(month, listed))), params
        )
        for rows in blocks(np.flatnonzero(listed["month"] == month)):
            yield rows, standard.assess(source.take(rows), params, review)


def _fit_stretches(thinned: list[tuple[Stretches, Ints]], centring: "_Centring") -> Baseline:
    """From stretches and each one's driver. Their excesses over it go to `centring`."""
    cases = Cases.concat([s.cases for s, _ in thinned])
    baseline = Baseline.fit(cases, np.concatenate([driver for _, driver in thinned]), SCATTERS)
    for s, driver in thinned:
        usual, weight = baseline.expect(s.cases)
        coarse, fine = (compare_steadiness(s, usual, finely=choice) for choice in (False, True))
        fine = fine._replace(weight=fine.weight * (fine.band == FINE))
        speeds = compare_speeds(s, usual, weight).items()
        for part, found in (*speeds, (STEADINESS, coarse), (STEADINESS, fine)):
            centring.add(part, found.band, driver, found.excess, found.weight)
    return baseline


def _fit_manoeuvres(moves: _Moves, driver: Ints, centring: "_Centring") -> Baseline:
    cases, part = moves.cases, part_of(moves.kind)
    baseline = Baseline.fit(cases, driver, (MANOEUVRE_SCATTER,))
    usual, _ = baseline.expect(cases)
    above = cases.values[0] - usual[0]
    centring.add(part, FINE, driver, bounded(above), cases.weight * ~np.isnan(above))
    return baseline


def _heavy(events: Evidence, params: EventParams) -> Bools:
    return np.isin(params.types(events.trajectories.trips["vehicle_type"]), HEAVY_TYPES)


class _Centring:
    """The mean over drivers of each one's mean. Those with next to nothing to show count less."""

    def __init__(self, drivers: int) -> None:
        self.shape = len(PARTS), FINE + 1, drivers
        self.total, self.weight = np.zeros(self.shape), np.zeros(self.shape)

    def add(
        self, part: Ints | int, band: Ints | int, driver: Ints, excess: Floats, weight: Floats
    ) -> None:
        cell = np.ravel_multi_index((part, band, driver), self.shape)
        np.add.at(self.total.ravel(), cell, weight * excess)
        np.add.at(self.weight.ravel(), cell, weight)

    def centres(self) -> Floats:
        """Only some drivers are in the finer bands, so their habits are allowed for."""
        means = self.total / (self.weight + _TINY)
        belief = self.weight / (self.weight + _HALF_BELIEVED)
        habits, present = np.zeros_like(means[:, :1]), belief.max(axis=1, keepdims=True)
        for _ in range(_CENTRING_ROUNDS):
            centres = _mean(means - habits, belief, axis=2)
            habits = _mean(means - centres, belief, axis=1)
            habits -= _mean(habits, present, axis=2)
        return centres[..., 0].round(6)


def _mean(values: Floats, weights: Floats, axis: int) -> Floats:
    total = (values * weights).sum(axis, keepdims=True)
    return total / (weights.sum(axis, keepdims=True) + _TINY)
