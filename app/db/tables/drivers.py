"""Drivers' and fleets' models of destinations, the names of places, and predictions' weights."""

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    Identity,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
)
from sqlalchemy.dialects.postgresql import JSONB

from app.db.packed import packed_column
from app.db.tables.base import fleet_id, metadata, required

# An update changes a row. A refit replaces it, so `id` lasts exactly as long as the state ids do.
driver_models = Table(
    "driver_models",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    fleet_id(),
    required("driver_id", Text),
    required("revision", Integer, server_default="0"),  # counts updates and renamed places
    required("trip_count", Integer, server_default="0"),
    required("fix_count", BigInteger, server_default="0"),
    required("settings", BigInteger, server_default="0"),  # a hash of the fleet's
    required("digest", LargeBinary, server_default=""),  # of its trips
    required("content", LargeBinary, server_default=""),  # DriverModel.to_bytes, once it is read
    required("learned_fixes", BigInteger, server_default="0"),  # of the first trips, in `content`
    required("latest_s", Double, server_default="-Infinity"),  # when the last trip began
    required("tracks_digest", BigInteger, server_default="0"),
    Index(None, "fleet_id", "driver_id", unique=True),
    Index(None, "fleet_id", "settings"),
    Index(None, "fleet_id", "trip_count"),
    info={"derived": True},
)

# A driver's trips of one day that arrived, thinned for the fleet's model.
tracks = Table(
    "tracks",
    metadata,
    fleet_id(),
    required("driver_id", Text),
    required("day", Double),  # in UTC, from 1970
    required("trip_count", Integer),
    required("point_count", Integer),
    packed_column("points", {"lat": "f4", "lon": "f4", "local_s": "u4", "begins": "i1"}),
    Index(None, "fleet_id", "driver_id", "day", unique=True),
    Index(None, "fleet_id", "day"),
    info={"derived": True},
)

fleet_models = Table(
    "fleet_models",
    metadata,
    fleet_id(primary_key=True),
    required("revision", Integer, server_default="0"),
    Column("inputs", Text),  # a digest of the drivers' tracks; null if there were none
    required("trip_count", Integer),
    required("content", LargeBinary),  # FleetModel.to_bytes
    info={"derived": True},
)

# A name belongs to a position, so that it outlasts any model.
place_names = Table(
    "place_names",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    fleet_id(),
    required("driver_id", Text),
    required("lat", Double),
    required("lon", Double),
    required("name", Text),
    Index(None, "fleet_id", "driver_id"),
)

prediction_weights = Table(
    "prediction_weights",
    metadata,
    fleet_id(primary_key=True),
    required("revision", Integer, server_default="0"),
    Column("content", LargeBinary),  # PredictionWeights.to_bytes; null while the default is better
    Column("report", JSONB(none_as_null=True)),
)
