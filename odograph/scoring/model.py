"""One standard of what is usual, and each trip's evidence against it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

from odograph.archive import Contents, Stored
from odograph.arguments import strict
from odograph.arrays import Bools, Floats, Ints
from odograph.blocks import blocks_by
from odograph.events.detection import Examined, examine
from odograph.events.params import EventParams
from odograph.events.review import Review
from odograph.matching.matched import Matched, as_matched, matched_blocks
from odograph.scoring import fitting, reference
from odograph.scoring.baselines import FEWEST_DRIVERS, Baseline
from odograph.scoring.centres import HOURS, TRAFFIC_CELLS, Centres, hours_and_weeks, traffic_cells
from odograph.scoring.comparison import (
    Compared,
    compare_manoeuvres,
    compare_speeds,
    compare_steadiness,
    excused,
    heavy_trips,
    highest_limits_mps,
    manoeuvre_cases,
    part_of,
)
from odograph.scoring.ledger import Assessment, assessed
from odograph.scoring.months import fitted_on, summaries
from odograph.scoring.params import ACCELERATION, FINE, PARTS, STEADINESS, ScoreParams
from odograph.scoring.stretches import SPEED, stretches
from odograph.trajectories import Trajectories, checked

Driving = Matched | Trajectories
OWN_STANDARD_DRIVERS = 10  # with fewer, manoeuvres are also compared with the shipped reference
_TABLES = {"stretches": Baseline, "manoeuvres": Baseline, "centres": Centres}


@strict
@dataclass(frozen=True)
class ScoreModel(Stored):
    """Aggregates only. One fitted on under three drivers has only the shipped reference."""

    KIND = "score model"
    FORMAT = 2
    stretches: Baseline
    manoeuvres: Baseline
    centres: Centres
    traffic: Floats  # what the hour adds to the usual speed: see `traffic_cells`
    drivers: int  # whose manoeuvres it was fitted on

    @classmethod
    def fit(cls, source: Driving | Iterable[Driving], params: EventParams | None = None) -> Self:
        """Fit on trips, or on batches of them. Of `params`, the default vehicle type matters."""
        batches = [source] if isinstance(source, Driving) else source
        none = Trajectories.from_arrays([0.0], [0.0], [0.0])  # shows nothing
        blocks = chain.from_iterable(map(matched_blocks, chain(batches, [none])))
        return cls(
            *fitting.fit(blocks, EventParams((params or EventParams()).default_vehicle_type))
        )

    def assess(
        self, source: Driving, params: ScoreParams | None = None, review: Review | None = None
    ) -> Assessment:
        """Each trip's events and evidence. None depends on the other trips given."""
        matched, params = as_matched(source), params or ScoreParams()
        events = examine(matched, params, review)
        heavy, known = heavy_trips(events, params), self.stretches.contexts & 1  # their last bit
        peers = heavy
        if known.size and known.min() == known.max():  # fitted on one class, or before any was set
            peers = np.full(len(heavy), known[0] > 0)
        parts = self._stretches(events, peers) | self._manoeuvres(events, peers, heavy)
        return assessed(events, parts, matched.distance_m, params)

    def _stretches(self, events: Examined, peers: Bools) -> dict[int, Compared]:
        s = stretches(events.motion, peers)
        usual, weight = self.stretches.expect(s.cases)
        usual[SPEED] += self.traffic[traffic_cells(s.hour, usual[SPEED])]
        counted = ~excused(events, s)
        speeds = compare_speeds(s, usual, weight, highest_limits_mps(events, s))
        parts = {p: found._replace(weight=found.weight * counted) for p, found in speeds.items()}
        parts[STEADINESS] = compare_steadiness(s, usual)
        return {
            part: found.centred(self.centres.at(part, found.band, s.hour, s.week))
            for part, found in parts.items()
        }

    def _manoeuvres(self, events: Examined, peers: Bools, heavy: Bools) -> dict[int, Compared]:
        table, cases = events.manoeuvres, manoeuvre_cases(events, peers)
        part, own = part_of(table["kind"]), self.manoeuvres.expect(cases)[0][0]
        earned = np.interp(self.drivers, [FEWEST_DRIVERS - 1, OWN_STANDARD_DRIVERS], [0, 1])
        # The reference is of cars, and of speeds that their devices gave.
        lent = ~heavy[table.group] & events.motion.device[table["peak"]] & (earned < 1)
        shipped = np.where(lent, reference.usual(events), np.nan)
        share = np.select([np.isnan(own), np.isnan(shipped)], [0, 1], earned)
        usual = np.where(
            np.isnan(own + shipped), np.fmax(own, shipped), share * own + (1 - share) * shipped
        )
        when = hours_and_weeks(table["start_s"], table["lon"])
        found = compare_manoeuvres(events, cases, usual)
        found = found.centred(share * self.centres.at(part, FINE, *when))
        return {
            each: Compared(*(column[part == each] for column in found))
            for each in range(ACCELERATION, len(PARTS))
        }

    def contents(self) -> Contents:
        arrays = {
            f"{name}.{field}": getattr(getattr(self, name), field)
            for name, kind in _TABLES.items()
            for field in kind.__annotations__
        }
        return Contents({"drivers": self.drivers}, arrays | {"traffic": self.traffic})

    @classmethod
    def restore(cls, contents: Contents) -> Self:
        meta, arrays = contents
        stretches, manoeuvres, centres = (
            kind(*(arrays[f"{name}.{field}"] for field in kind.__annotations__))
            for name, kind in _TABLES.items()
        )
        return cls(stretches, manoeuvres, centres, arrays["traffic"], meta["drivers"])

    @classmethod
    def upgrade(cls, contents: Contents, format: int) -> Self:
        """Format 1 had no hours or weeks. What it knows of manoeuvres counts in full."""
        added = {
            "traffic": np.zeros(TRAFFIC_CELLS),
            "centres.by_band": contents.arrays["centres"],
            "centres.by_hour": np.zeros((len(PARTS), HOURS)),
            "centres.by_week": np.zeros((len(PARTS), 0)),
            "centres.weeks": np.arange(0),
        }
        return cls.restore(
            Contents({"drivers": OWN_STANDARD_DRIVERS}, {**contents.arrays, **added})
        )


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
        sample = (source.take(rows) for rows in blocks(fitted_on(month, listed)))
        standard = model or ScoreModel.fit(sample, params)
        for rows in blocks(np.flatnonzero(listed["month"] == month)):
            yield rows, standard.assess(source.take(rows), params, review)
