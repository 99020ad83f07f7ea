"""How far the average driver is above the baselines: in general, at each hour and in each week.

That is taken off everyone's excess. So empty roads at night do not make a driver look fast, nor
does a week of snow make them look careful.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from odograph.arrays import Bools, Floats, Ints
from odograph.scoring.baselines import FEWEST_DRIVERS
from odograph.scoring.params import FINE
from odograph.units import DAY_S, HOUR_S

PERIOD_S = 2 * HOUR_S
_PERIODS = DAY_S // PERIOD_S
HOURS = 2 * _PERIODS  # of weekdays, then of weekends
_PLACE_EDGES_MPS = (5.5, 8.0, 12.0, 20.0)  # traffic slows a busy street more than an open road
_PLACES = len(_PLACE_EDGES_MPS) + 1
TRAFFIC_CELLS = HOURS * _PLACES
_ROUNDS, _CEILING_ROUNDS = 10, 4
_HALF_BELIEVED = 5  # the weight of evidence at which a driver counts as half a driver
# So many drivers' worth of doubt draws the effect of an hour or week, and a habit, towards none.
_PRIORS = (1.0, 3.0)
_TINY = 1e-9  # keeps a divisor above 0


class Excesses(NamedTuple):
    """A row per stretch or manoeuvre of one part."""

    band: Ints
    hour: Ints
    week: Ints
    driver: Ints
    excess: Floats
    weight: Floats
    ceiling: Floats  # of the excess, once it is centred

    @staticmethod
    def concat(parts: list["Excesses"]) -> "Excesses":
        """Without the rows that have no weight."""
        columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
        return Excesses(*columns).where(Excesses(*columns).weight > 0)

    def where(self, keep: Bools) -> "Excesses":
        return Excesses._make(column[keep] for column in self)


def hours_and_weeks(time_s: Floats, lon: Floats) -> tuple[Ints, Ints]:
    """Periods of the day, and weeks from Monday. Solar time needs no zone, and is near enough."""
    solar_s = time_s + lon / 360 * DAY_S
    week, weekday = np.divmod((solar_s // DAY_S).astype(np.int64) + 3, 7)  # 1970 began on Thursday
    return (solar_s % DAY_S // PERIOD_S).astype(np.int64) + _PERIODS * (weekday >= 5), week


@dataclass(frozen=True)
class Centres:
    """The first axis of each table is the part. Other weeks than `weeks` have no effect."""

    by_band: Floats
    by_hour: Floats
    by_week: Floats
    weeks: Ints

    @staticmethod
    def fit(parts: list[Excesses]) -> "Centres":
        weeks = np.unique(np.concatenate([rows.week for rows in parts]))
        tables = zip(*(_fit_part(rows, weeks) for rows in parts), strict=True)
        by_band, by_hour, by_week = (np.round(table, 6) for table in tables)
        return Centres(by_band, by_hour, by_week, weeks)

    def at(self, part: Ints | int, band: Ints | int, hour: Ints, week: Ints) -> Floats:
        by_week = np.pad(self.by_week, ((0, 0), (0, 1)))[
            part, pd.Index(self.weeks).get_indexer(week)
        ]
        return self.by_band[part, band] + self.by_hour[part, hour] + by_week


def traffic_cells(hour: Ints, usual: Floats) -> Ints:
    """A period of the day, and a class of place by the logarithm of its usual speed."""
    return hour * _PLACES + np.searchsorted(np.log(_PLACE_EDGES_MPS), usual)


def fit_traffic(rows: Excesses) -> Floats:
    """The effect on speed in each of `traffic_cells`, which `rows` has in place of the hour."""
    return _Cells(rows, rows.hour, TRAFFIC_CELLS).effects(rows.excess).round(6)


def _fit_part(rows: Excesses, weeks: Ints) -> list[Floats]:
    """Each table from what the ones before it leave.

    Ceilings bind more often in slow traffic, so the later rounds allow for what they cut off.
    """
    tables = (
        _Cells(rows, rows.band, FINE + 1, (_TINY, _TINY)),
        _Cells(rows, rows.hour, HOURS),
        _Cells(rows, np.searchsorted(weeks, rows.week), len(weeks)),
    )
    excess = rows.excess
    for _ in range(_CEILING_ROUNDS):
        centre, found = np.zeros(len(excess)), []
        for cells in tables:
            found.append(cells.effects(excess - centre))
            centre += found[-1][cells.of_row]
        excess = np.minimum(rows.excess, rows.ceiling + centre)
    return found


class _Cells:
    """Rows by cell and driver. Drivers with next to nothing to show count less."""

    def __init__(
        self, rows: Excesses, of_row: Ints, cells: int, priors: tuple[float, float] = _PRIORS
    ) -> None:
        self.of_row, self.weight, self.cells = of_row, rows.weight, cells
        self.pair, pairs = pd.factorize(rows.driver * cells + of_row, sort=True)
        self.driver, self.cell = np.divmod(pairs, max(cells, 1))
        self.prior, self.habit_prior = priors

    def effects(self, excess: Floats) -> Floats:
        """In each cell, the mean over drivers of each one's mean, less what they show everywhere.

        A cell with too few drivers has no effect.
        """
        cell, driver, weight = self.cell, self.driver, np.bincount(self.pair, self.weight)
        mean = np.bincount(self.pair, self.weight * excess) / weight
        belief = weight / (weight + _HALF_BELIEVED)
        enough = np.bincount(cell, minlength=self.cells) >= FEWEST_DRIVERS
        in_cell, of_driver = np.bincount(cell, belief, self.cells), np.bincount(driver, belief)
        present, habit = np.minimum(of_driver, 1), np.zeros(len(of_driver))
        for _ in range(_ROUNDS):
            total = np.bincount(cell, belief * (mean - habit[driver]), self.cells)
            effect = enough * total / (in_cell + self.prior)
            pull = np.bincount(driver, belief * (mean - effect[cell]))
            habit = pull / (of_driver + self.habit_prior)
            habit -= habit @ present / (present.sum() + _TINY)
        return effect
