"""What users sent: files, and the fixes read from them. Everything else derives from these."""

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    ForeignKey,
    Identity,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    Uuid,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB

from app.db.tables.base import Time, created_at, fleet_id, metadata, owned_by, required

files = Table(
    "files",
    metadata,
    Column("id", Uuid, primary_key=True),
    fleet_id(),
    required("name", Text),
    created_at(),
)

file_chunks = Table(
    "file_chunks",
    metadata,
    owned_by("file_id", "files.id", primary_key=True),
    Column("seq", Integer, primary_key=True),
    fleet_id(),
    required("data", LargeBinary),
)

uploads = Table(
    "uploads",
    metadata,
    Column("id", Uuid, primary_key=True),
    fleet_id(),
    required("serial", BigInteger, Identity()),  # a repeated fix is new in the lowest
    required("name", Text),
    required("size_bytes", BigInteger),
    required("options", JSONB),
    Column("file_id", ForeignKey("files.id", ondelete="SET NULL"), index=True),  # until it is read
    Column("job_id", ForeignKey("jobs.id", ondelete="SET NULL"), index=True),  # the latest
    created_at(),
    Index(None, "fleet_id", "serial"),
)

rejected_rows = Table(
    "rejected_rows",
    metadata,
    owned_by("upload_id", "uploads.id", primary_key=True),
    Column("seq", Integer, primary_key=True),
    fleet_id(),
    required("rows", LargeBinary),  # Parquet, of odograph.reading.REJECTED_SCHEMA
)

# Append-only. A batch lies within one UTC day, which bounds the search for those near a time.
fix_batches = Table(
    "fix_batches",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    fleet_id(),
    Column("upload_id", ForeignKey("uploads.id", ondelete="CASCADE")),
    required("vehicle_id", Text),
    Column("trip_id", Text),
    Column("driver_id", Text),
    Column("vehicle_type", Text),
    required("start_s", Double),
    required("end_s", Double),
    required("lat", Double),  # of the first fix
    required("lon", Double),
    Column("end_lat", Double),  # null in a live request's, which is short
    Column("end_lon", Double),
    required("count", Integer),
    required("fixes", LargeBinary),  # for unpack_fixes
    Index(None, "upload_id", "start_s"),
    Index(None, "fleet_id", "vehicle_id", "start_s"),
    Index(None, "fleet_id", "vehicle_id", "trip_id", postgresql_where=text("trip_id IS NOT NULL")),
    Index(
        None,
        "fleet_id",
        "vehicle_id",
        "vehicle_type",
        postgresql_where=text("vehicle_type IS NOT NULL"),
    ),
)

vehicles = Table(
    "vehicles",
    metadata,
    fleet_id(primary_key=True),
    Column("vehicle_id", Text, primary_key=True),
    Column("set_type", Text),  # by a person
    Column("name", Text),
    Column("team", Text),
    Column("merged_into", Text),
    Column("type", Text),  # derived: the one that was set, or else the one that its fixes give
    Column("stand_in", Text),  # derived: the driver id of trips that name none, if not its own id
    Index(None, "fleet_id", "stand_in", postgresql_where=text("stand_in IS NOT NULL")),
)

roster = Table(
    "roster",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    fleet_id(),
    required("vehicle_id", Text),
    required("driver_id", Text),
    required("start", Time),
    Column("end", Time),  # excluded; null: until further notice
    Index(None, "fleet_id", "vehicle_id", "start", unique=True),
    Index(None, "fleet_id", "driver_id"),
)
