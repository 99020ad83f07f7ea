"""Flag the limits that are a vehicle's own, so that a correction of the road's leaves them."""

from odograph.arrays import Array
from odograph.matching.records import VEHICLE_LIMIT, Block
from odograph.roads.layout import BACKWARD
from odograph.roads.limits import SpeedLimits


def flag_vehicle_limits(limits: SpeedLimits, block: Block, vehicles: Array) -> None:
    """They are those below any that a car has there. `vehicles` has each trip's code."""
    if not vehicles[: block.trips].any():
        return
    for rows in block.rows:
        car_mps = limits.lowest_car_mps[limits.profile[rows["entry"]], rows["flags"] & BACKWARD]
        rows["flags"][rows["limit_mps"] < car_mps] |= VEHICLE_LIMIT
