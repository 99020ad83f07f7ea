"""The live feed's bookkeeping. Its fixes are in `fix_batches`, like any others."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Identity,
    Integer,
    LargeBinary,
    SmallInteger,
    Table,
    Text,
)

from app.db.tables.base import Time, fleet_id, metadata, owned_by, required

# Batches that no worker has followed yet.
live_arrivals = Table(
    "live_arrivals",
    metadata,
    Column("batch_id", BigInteger, primary_key=True, autoincrement=False),
    fleet_id(),
    required("shard", SmallInteger),  # of its vehicle
    required("size", Integer),
    required("speed_unit", Text),  # that its speeds were read in
)

# Rewritten with every fix, so only its key is indexed. See `app.services.live.states.State`.
live_vehicles = Table(
    "live_vehicles",
    metadata,
    fleet_id(primary_key=True),
    Column("vehicle_id", Text, primary_key=True),
    required("driver_id", Text),
    Column("sent_driver_id", Text),
    required("start", Time),
    required("end", Time),
    required("lat", Double),
    required("lon", Double),
    Column("speed_mps", Double),
    Column("heading_deg", Double),
    required("revision", BigInteger),
    required("progress", LargeBinary),
    required("driving", Boolean),
    Column("trajectory_id", BigInteger),
    Column("trip_start", Time),
    Column("trip_end", Time),
    required("trip_fixes", Integer),
    Column("verdict", Text),
    Column("destinations", Text),
    Column("estimate", Text),
    Column("speed_warning", Text),
    *(required(name, Double) for name in ("heard_s", "predicted_s", "handed_s")),
    *(required(name, Double) for name in ("paced_from_s", "paced_heard_s")),
    Column("pending_s", Double),
    Column("closing_s", Double),
)

# Vehicles' time that has been handed to the batch path, until it has been through every stage.
live_windows = Table(
    "live_windows",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    fleet_id(),
    required("vehicle_id", Text),
    required("start_s", Double),
    required("end_s", Double),
)

# Trips that are under way, or have ended and not yet been through the batch path. A trip is open
# exactly while it has a row here. See `app.services.trips.open_trips`.
open_trips = Table(
    "open_trips",
    metadata,
    owned_by("trajectory_id", "trajectories.id", primary_key=True),
    fleet_id(),
)

# Fixes that were set aside or corrected, as counts.
live_faults = Table(
    "live_faults",
    metadata,
    fleet_id(primary_key=True),
    Column("vehicle_id", Text, primary_key=True),
    Column("reason", Text, primary_key=True),
    required("fixes", BigInteger),
    required("last_at", Time),
)
