"""A reviewer's decisions. They name no derived id, so they outlast any reprocessing."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from odograph.arrays import Ints
from odograph.errors import InputError
from odograph.events.motion import ROUNDING_S
from odograph.ragged import Ragged

KINDS = ("speeding", "harsh_acceleration", "harsh_braking", "harsh_cornering")
FASTEST_LIMIT_MPS = 111.2


class Dismissal(NamedTuple):
    """Sets aside this vehicle's events of this kind that overlap the span.

    So an event stays dismissed if it grows or splits, as it may when a limit is corrected.
    """

    vehicle_id: str
    kind: str
    start_s: float
    end_s: float


class Correction(NamedTuple):
    """The true limit of an OpenStreetMap way, along its nodes or against them."""

    way_id: int
    backward: bool
    limit_mps: float


@dataclass(frozen=True)
class Review:
    dismissals: Sequence[Dismissal] = ()
    corrections: Sequence[Correction] = ()  # of two for one way and direction, the later holds

    def __post_init__(self) -> None:
        if not all(dismissal.kind in KINDS for dismissal in self.dismissals):
            raise InputError("bad_review", f"A dismissal's kind is one of {', '.join(KINDS)}.")
        if not all(
            0 < correction.limit_mps <= FASTEST_LIMIT_MPS for correction in self.corrections
        ):
            raise InputError(
                "bad_review", "A corrected limit must be above 0, and at most 400 km/h."
            )

    def covering(self, vehicle_ids: pd.Series, rows: Ragged) -> Ints:
        """For rows with `kind`, `start_s` and `end_s`: the dismissal of each, or -1."""
        found = np.full(rows.rows, -1)
        if not self.dismissals:
            return found
        by_vehicle = defaultdict(list)
        for number, dismissal in enumerate(self.dismissals):
            by_vehicle[dismissal.vehicle_id].append(number)
        vehicle, names = pd.factorize(vehicle_ids)
        for code, own in pd.Series(found).groupby(vehicle[rows.group]).indices.items():
            kind, start_s, end_s = (rows[name][own] for name in ("kind", "start_s", "end_s"))
            for number in by_vehicle.get(names[code], ()):
                _, name, since_s, until_s = self.dismissals[number]
                shared_s = np.minimum(end_s, until_s) - np.maximum(start_s, since_s)
                found[own[(kind == KINDS.index(name)) & (shared_s > ROUNDING_S)]] = number
        return found
