"""What must be derived again. A row is added in the transaction that changes the facts behind it.

Whoever does the work deletes the row before reading those facts. So a row that is added meanwhile
stays, and no change is missed.
"""

from sqlalchemy import BigInteger, Column, Double, Identity, Index, Integer, Table, Text

from app.db.tables.base import fleet_id, metadata, required

# Vehicles' time whose trips must be cut again.
stale_windows = Table(
    "stale_windows",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    fleet_id(),
    required("vehicle_id", Text),
    required("start_s", Double),
    required("end_s", Double),
    required("fix_count", Integer),  # roughly, to share out the work
    Index(None, "fleet_id", "vehicle_id"),
    info={"derived": True},
)

# Drivers whose trips have changed since their model learned them.
stale_drivers = Table(
    "stale_drivers",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    fleet_id(),
    required("driver_id", Text),
    required("since_s", Double),  # the first and the last start of those trips, before and after
    required("until_s", Double),
    Index(None, "fleet_id", "driver_id"),
    info={"derived": True},
)
