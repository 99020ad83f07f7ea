"""Events, each trip's evidence for scorecards, and reviewers' decisions."""

from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    Uuid,
    text,
)

from app.db.tables.base import (
    Time,
    authored,
    fleet_id,
    fleet_of_trip,
    metadata,
    owned_by,
    required,
    view,
)
from odograph.scoring.cards import moments
from odograph.scoring.risk import SUMS

SUMMED = (*SUMS, *moments(0, 0, 0))  # what a scorecard needs, summed over a driver's trips

WAY_KEY = "<u4"  # the low half of an id, which is all that OpenStreetMap uses

# What is usual in each month of the fleet's calendar.
standards = Table(
    "standards",
    metadata,
    fleet_id(primary_key=True),
    Column("month", Integer, primary_key=True),  # odograph.scoring.months
    required("id", Uuid),  # a digest of its content
    required("content", LargeBinary),  # ScoreModel.to_bytes
    required("version", BigInteger),  # of the algorithm and settings that it was fitted with
    required("inputs", LargeBinary),  # a little-endian int64 digest of each trip in that fit
    required("driver_count", Integer),  # in that fit
    required("trip_count", Integer),  # in the month, at the time
    required("reaches_back_to", Time),  # the start of the earliest trip in that fit
    Column("settle_at", Time, index=True),  # the month's end, while it may lag behind its trips
    required("frozen", Boolean, server_default="false"),  # since retention took some of its trips
    required("lagging", Boolean, server_default="false"),  # it may lack its month's latest trips
)

trip_scores = Table(
    "trip_scores",
    metadata,
    owned_by("trajectory_id", "trajectories.id", type_=BigInteger, primary_key=True),
    fleet_of_trip(),
    required("driver_id", Text),
    required("start", Time),
    required("model_id", Uuid),  # of its standard
    required("version", BigInteger),  # of the standard and settings; 0 once another input changes
    required("risk", Double),
    *(required(name, Double) for name in SUMMED),
    required("ways", LargeBinary),  # their ids as `WAY_KEY`, to find where a corrected limit bears
    Index(None, "fleet_id", "start"),
    Index(None, "fleet_id", "driver_id", "start"),
    Index(None, "fleet_id", "version"),
    info={"derived": True},
)

trip_events = Table(
    "trip_events",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    fleet_of_trip(),
    owned_by("trajectory_id", "trip_scores.trajectory_id", type_=BigInteger, index=True),
    required("driver_id", Text),
    required("kind", Text),
    required("start", Time),
    required("end", Time),
    required("peak", Time),
    *(required(name, Double) for name in ("lat", "lon", "distance_m", "speed_kmh")),
    Column("limit_kmh", Double),
    Column("limit_source", Text),
    Column("acceleration_mps2", Double),
    Column("way_id", BigInteger),
    required("backward", Boolean),
    required("severity", Double),
    required("charged", Double),  # the severity that counts towards the score
    Column("dismissal_id", BigInteger),
    Index(None, "fleet_id", "start", "id"),
    Index(None, "fleet_id", "driver_id", "start", "id"),
    Index(None, "fleet_id", "severity", "id"),
    Index(None, "fleet_id", "kind", "start", "id"),
    Index(
        "trip_events_dismissed",
        "fleet_id",
        "start",
        "id",
        postgresql_where=text("dismissal_id IS NOT NULL"),
    ),
    info={"derived": True},
)


def _decision(name: str, *columns: Any) -> Table:
    return authored(
        name,
        *columns,
        Column("undone_by", Text),
        Column("undone_at", Time),
        # Whether the trips that it bears on have been marked, since it was made or undone.
        required("applied", Boolean, server_default="false"),
    )


dismissals = _decision(
    "dismissals",
    required("vehicle_id", Text),
    required("kind", Text),
    required("start", Time),
    required("end", Time),
    Index(None, "fleet_id", "vehicle_id", "start"),
)

limit_corrections = _decision(
    "limit_corrections",
    required("way_id", BigInteger),
    required("direction", Text),
    required("limit_kmh", Double),
    # What it was resolved to, and what the roads said, when it was sent.
    required("extent", Text),
    *(required(name, ARRAY(BigInteger)) for name in ("forward_way_ids", "backward_way_ids")),
    Column("road_name", Text),
    Column("previous_limit_kmh", Double),
    required("previous_limit_source", Text),
    Index(None, "fleet_id", "id"),
)

view(
    "events",
    """
    SELECT e.id, e.fleet_id, e.trajectory_id, t.vehicle_id, e.driver_id, t.trip_id, e.kind,
           e.start, e."end", e.distance_m, e.speed_kmh, e.limit_kmh, e.limit_source,
           e.acceleration_mps2, e.way_id, e.backward, e.severity,
           e.dismissal_id IS NOT NULL AS dismissed,
           CAST(ST_SetSRID(ST_Point(e.lon, e.lat), 4326) AS geometry(Point, 4326)) AS geom
    FROM trip_events e JOIN trajectories t ON t.id = e.trajectory_id
    """,
)
