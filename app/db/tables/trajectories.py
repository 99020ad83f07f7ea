"""Trips, and what depends only on their fixes, the roads and the settings."""

from geoalchemy2 import Geometry
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Identity,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    Uuid,
    text,
)

from app.db.packed import packed_column
from app.db.tables.base import Time, fleet_id, fleet_of_trip, metadata, owned_by, required, view
from odograph.matching.records import FIX_COLUMNS, PATH_COLUMNS
from odograph.packing import edges
from odograph.slicing import DROP_REASONS

trajectories = Table(
    "trajectories",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    fleet_id(),
    required("vehicle_id", Text),
    required("trip_id", Text),
    required("given", Boolean),  # whether the trip id is the user's, rather than made up
    Column("sent_driver_id", Text),  # whom the fixes name, if anyone; the roster overrides it
    required("driver_id", Text),
    required("start", Time),
    required("end", Time),
    required("arrived", Boolean),
    required("has_ignition", Boolean, server_default="false"),  # any fix says that it is on
    required("start_lat", Double),
    required("start_lon", Double),
    required("end_lat", Double),
    required("end_lon", Double),
    required("fix_count", Integer),
    required("set_aside", Integer),
    required("extent", Geometry(srid=4326, spatial_index=False, nullable=False)),
    required("digest", LargeBinary),  # of `fixes`
    required("fixes", LargeBinary),  # pack_fixes
    Index(None, "fleet_id", "start", "id"),
    Index(None, "fleet_id", "vehicle_id", "start", "id"),
    Index(None, "fleet_id", "driver_id", "start", "id", postgresql_include=["end"]),
    Index(None, "fleet_id", "trip_id"),
    Index(None, "fleet_id", "sent_driver_id", postgresql_where=text("sent_driver_id IS NOT NULL")),
    Index(
        "trajectories_cut", "fleet_id", "vehicle_id", "start", postgresql_where=text("NOT given")
    ),
    Index("trajectories_duration", "fleet_id", text('("end" - start)')),
    Index(None, "extent", postgresql_using="gist"),
    info={"derived": True},
)

# Replaced whole when a trajectory is analysed again, which drops whatever refers to it.
analyses = Table(
    "analyses",
    metadata,
    owned_by("trajectory_id", "trajectories.id", primary_key=True),
    fleet_of_trip(),
    required("version", BigInteger),  # of the algorithm and settings; 0 once another input changes
    Column("network_id", Uuid, index=True),
    required("distance_m", Double),
    required("matched_share", Double),
    required("has_limits", Boolean),  # whether any of its roads has a known speed limit
    required("slice_count", Integer),
    required("route", LargeBinary),  # the points of the path, as TWKB
    packed_column("path", {n: kind for n, kind in PATH_COLUMNS.items() if n not in ("lat", "lon")}),
    packed_column("matched_fixes", FIX_COLUMNS),
    packed_column("edges", edges.LAYOUT),
    packed_column("slice_times", {"start_s": "f8", "end_s": "f8", "interval_s": "f4"}),
    packed_column(
        "slice_outcomes",
        {"median_interval_s": "f4", "reason": "i1", "dropped": f"({len(DROP_REASONS)},)i4"},
    ),
    Index(None, "fleet_id", "version"),
    Index("analyses_off_road", "trajectory_id", postgresql_where=text("matched_share = 0")),
)

# The migrations define `route_lines`, which also breaks a route where it crosses the antimeridian.
view(
    "routes",
    """
    SELECT t.id, t.fleet_id, t.vehicle_id, t.driver_id, t.trip_id, t.start, t."end",
           a.distance_m, a.matched_share,
           CAST(route_lines(a.route) AS geometry(MultiLineString, 4326)) AS geom
    FROM trajectories t JOIN analyses a ON a.trajectory_id = t.id
    """,
)
