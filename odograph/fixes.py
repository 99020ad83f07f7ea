"""The table of fixes that every reader yields, before it is cut into trajectories."""

from typing import Literal, get_args

import pyarrow as pa

# Optional float32 columns. NaN is unknown, and flags are 0 or 1.
CHANNELS = (
    "speed_mps",
    "heading_deg",  # clockwise from north
    "accuracy_m",
    "satellites",
    "ignition",
    "dead_reckoning",
    "acceleration_mps2",  # measured, along the direction of travel
)
# Further float32 columns that the user asked to keep are named by this prefix, then [a-z0-9_]+.
SIGNAL_PREFIX = "signal_"
# While a frame is read: each fix's row in it, from 1, as float64. The name sorts after those above,
# so it is the last thing to decide between fixes of one instant.
USER_ROW = "user_row"

POSITION = ("time_s", "lat", "lon")
LABELS = ("vehicle_id", "trip_id", "driver_id", "vehicle_type")
VehicleType = Literal["car", "van", "truck", "bus", "motorcycle"]
VEHICLE_TYPES: tuple[str, ...] = get_args(VehicleType)
HEAVY_TYPES = ("truck", "bus")  # whose driving is compared only with each other's

# Every table has these columns, then the channels and signals that its source has.
SCHEMA = pa.schema(
    [
        ("vehicle_id", pa.string()),  # never null
        ("trip_id", pa.string()),
        ("driver_id", pa.string()),
        ("vehicle_type", pa.string()),  # one of VEHICLE_TYPES, or null
        ("time_s", pa.float64()),  # Unix time, rounded to the microsecond
        ("lat", pa.float64()),
        ("lon", pa.float64()),
    ]
)
