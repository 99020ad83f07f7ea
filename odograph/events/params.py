"""What counts as an event."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass, field, fields

import numpy as np
import pandas as pd

from odograph.arguments import strict
from odograph.arrays import Floats
from odograph.errors import require
from odograph.fixes import VEHICLE_TYPES, VehicleType


@strict
@dataclass(frozen=True)
class VehicleRules:
    """For one class of vehicle. Speeding exceeds a limit by the larger of the two tolerances."""

    cap_kmh: float | None = None  # applies on every road, and off them
    tolerance_kmh: float = 5.0
    tolerance_share: float = 0.1  # of a road's limit; a cap gets `tolerance_kmh` alone
    min_speeding_s: float = 10.0
    harsh_acceleration_mps2: float = 3.0
    harsh_braking_mps2: float = 3.5
    harsh_cornering_mps2: float = 4.5

    def __post_init__(self) -> None:
        harsh = self.harsh_acceleration_mps2, self.harsh_braking_mps2, self.harsh_cornering_mps2
        require(
            "Vehicle rules",
            {
                "5 <= cap_kmh <= 400": self.cap_kmh is None or 5 <= self.cap_kmh <= 400,
                "0 <= tolerance_kmh <= 100": 0 <= self.tolerance_kmh <= 100,
                "tolerance_share is a share, from 0 to 1": 0 <= self.tolerance_share <= 1,
                "0 <= min_speeding_s <= 3,600": 0 <= self.min_speeding_s <= 3600,
                "harsh thresholds are from 1 to 100 m/s²": all(1 <= h <= 100 for h in harsh),
            },
        )


@strict
@dataclass(frozen=True)
class HeavyRules(VehicleRules):
    """Loads shift and passengers fall at lower accelerations."""

    harsh_acceleration_mps2: float = 2.5
    harsh_braking_mps2: float = 3.0
    harsh_cornering_mps2: float = 3.5


@strict
@dataclass(frozen=True)
class EventParams:
    default_vehicle_type: VehicleType = "car"
    car: VehicleRules = VehicleRules()
    van: VehicleRules = VehicleRules()
    truck: HeavyRules = HeavyRules()
    bus: HeavyRules = HeavyRules()
    motorcycle: VehicleRules = VehicleRules()
    inferred_limits: bool = field(default=True, kw_only=True)  # whether they can show speeding

    def __post_init__(self) -> None:
        known = self.default_vehicle_type in VEHICLE_TYPES
        require(
            "Scoring parameters",
            {f"default_vehicle_type is one of {', '.join(VEHICLE_TYPES)}": known},
        )

    def types(self, vehicle_types: Iterable[str | None]) -> list[str]:
        """With the default in place of any that is missing."""
        return [t if t in VEHICLE_TYPES else self.default_vehicle_type for t in vehicle_types]

    def rules(self, vehicle_types: Iterable[str | None]) -> dict[str, Floats]:
        """Each field of `VehicleRules`, for each of these vehicles. No cap is NaN."""
        table = np.array([astuple(getattr(self, name)) for name in VEHICLE_TYPES], np.float64)
        rows = pd.Index(VEHICLE_TYPES).get_indexer(self.types(vehicle_types))
        return {rule.name: table[rows, k] for k, rule in enumerate(fields(VehicleRules))}
