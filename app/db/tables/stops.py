"""The stops between a vehicle's trips."""

from sqlalchemy import Column, Double, Table, Text

from app.db.tables.base import Time, fleet_id, metadata, required, view

vehicle_stops = Table(
    "vehicle_stops",
    metadata,
    fleet_id(primary_key=True),
    Column("vehicle_id", Text, primary_key=True),
    Column("end", Time, primary_key=True),
    required("start", Time),
    required("lat", Double),
    required("lon", Double),
    required("kind", Text),
    info={"derived": True},
)

view(
    "stops",
    """
    SELECT fleet_id, vehicle_id, start, "end", lat, lon, kind,
           CAST(ST_SetSRID(ST_Point(lon, lat), 4326) AS geometry(Point, 4326)) AS geom
    FROM vehicle_stops
    """,
)
