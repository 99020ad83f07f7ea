"""Fit a standard's baselines and centres, with the same result in any order of trips."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from odograph.arrays import Floats, Ints
from odograph.events.detection import examine
from odograph.events.params import EventParams
from odograph.matching.matched import Matched
from odograph.scoring.baselines import Baseline, Cases
from odograph.scoring.centres import Centres, Excesses, fit_traffic, hours_and_weeks, traffic_cells
from odograph.scoring.comparison import (
    MANOEUVRE_SCATTER,
    MOST_PACE,
    bounded,
    compare_speeds,
    compare_steadiness,
    heavy_trips,
    manoeuvre_cases,
    part_of,
)
from odograph.scoring.months import summaries
from odograph.scoring.params import FINE, LEAST_S, PARTS, STEADINESS
from odograph.scoring.stretches import SCATTERS, SPEED, Stretches, stretches


class Fitted(NamedTuple):
    stretches: Baseline
    manoeuvres: Baseline
    centres: Centres
    traffic: Floats
    drivers: int  # whose manoeuvres showed


class _Moves(NamedTuple):
    """A row per manoeuvre."""

    trip: Ints
    kind: Ints
    hour: Ints
    week: Ints
    cases: Cases


_Rows = TypeVar("_Rows", Stretches, _Moves)


def fit(blocks: Iterable[Matched], params: EventParams) -> Fitted:
    """There must be a block, though it may be empty."""
    thinned: list[list[Stretches]] = [[] for _ in LEAST_S]
    moves, trips, count = [], [], 0
    for block in blocks:
        events = examine(block, params)
        heavy, table = heavy_trips(events, params), events.manoeuvres
        # Dense trips also show what is usual to those with slower trackers.
        for band, parts in enumerate(thinned):
            s = stretches(events.motion, heavy, band)
            parts.append(s._replace(trip=s.trip + count))
        when = hours_and_weeks(table["start_s"], table["lon"])
        moves.append(
            _Moves(table.group + count, table["kind"], *when, manoeuvre_cases(events, heavy))
        )
        trips.append(summaries(block.trajectories))
        count += len(block)

    # Sums are taken in the order of the trips' content, so that they always round alike.
    keys = ["driver_id", "vehicle_id", "start_s", "end_s", "fix_count"]
    ordered = pd.concat(trips, ignore_index=True).sort_values(keys)
    rank, driver = np.argsort(ordered.index), pd.factorize(ordered["driver_id"])[0]
    excesses: list[list[Excesses]] = [[] for _ in PARTS]
    moved = _in_order(moves, rank)
    places, traffic = _fit_stretches(
        [_in_order(parts, rank) for parts in thinned], driver, excesses
    )
    manoeuvres = _fit_manoeuvres(moved, driver, excesses)
    joined = [Excesses.concat(rows) for rows in excesses]
    return Fitted(
        places, manoeuvres, Centres.fit(joined), traffic, len(np.unique(driver[moved.trip]))
    )


def _in_order(parts: list[_Rows], rank: Ints) -> _Rows:
    """The rows of all blocks, with their trips numbered and sorted by `rank`."""
    *columns, cases = zip(*parts, strict=True)
    trip = rank[np.concatenate([part.trip for part in parts])]
    order = np.argsort(trip, kind="stable")
    joined: list[Any] = [np.concatenate(column)[order] for column in columns]
    joined.append(Cases.concat(list(cases)).take(order))
    return type(parts[0])(*joined)._replace(trip=trip[order])


def _fit_stretches(
    bands: list[Stretches], driver: Ints, excesses: list[list[Excesses]]
) -> tuple[Baseline, Floats]:
    """`driver` is by trip. Each part's excesses over the baseline are added to `excesses`."""
    cases = Cases.concat([s.cases for s in bands])
    baseline = Baseline.fit(cases, np.concatenate([driver[s.trip] for s in bands]), SCATTERS)
    expected = [baseline.expect(s.cases) for s in bands]
    speeds = []
    for s, (usual, weight) in zip(bands, expected, strict=True):
        above = np.clip(s.cases.values[SPEED] - usual[SPEED], -MOST_PACE, MOST_PACE)
        when = traffic_cells(s.hour, usual[SPEED]), s.week
        speeds.append(Excesses(s.band, *when, driver[s.trip], above, weight[SPEED], above))
    traffic = fit_traffic(Excesses.concat(speeds))
    for s, (usual, weight) in zip(bands, expected, strict=True):
        usual[SPEED] += traffic[traffic_cells(s.hour, usual[SPEED])]
        coarse, fine = (compare_steadiness(s, usual, finely=choice) for choice in (False, True))
        fine = fine._replace(weight=fine.weight * (fine.band == FINE))
        paces = compare_speeds(s, usual, weight).items()
        for part, found in (*paces, (STEADINESS, coarse), (STEADINESS, fine)):
            figures = found.excess, found.weight, found.ceiling
            excesses[part].append(Excesses(found.band, s.hour, s.week, driver[s.trip], *figures))
    return baseline, traffic


def _fit_manoeuvres(moves: _Moves, driver: Ints, excesses: list[list[Excesses]]) -> Baseline:
    """As `_fit_stretches`. Parts that have no manoeuvres get no rows."""
    cases, driver = moves.cases, driver[moves.trip]
    baseline = Baseline.fit(cases, driver, (MANOEUVRE_SCATTER,))
    above = cases.values[0] - baseline.expect(cases)[0][0]
    weight = cases.weight * ~np.isnan(above)
    # No ceiling: in a gentle fleet nearly all would meet theirs, which says nothing of the centre.
    band, ceiling = np.full(len(above), FINE), np.full(len(above), np.inf)
    rows = Excesses(band, moves.hour, moves.week, driver, bounded(above), weight, ceiling)
    for part, own in enumerate(excesses):
        own.append(rows.where(part_of(moves.kind) == part))
    return baseline
