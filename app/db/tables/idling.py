"""When vehicles stood with the engine on."""

from sqlalchemy import Column, Double, Index, Table, Text

from app.db.tables.base import fleet_id, metadata, required

# A spell is stored in pieces, cut at each whole hour, so that no row depends on distant fixes.
idle_pieces = Table(
    "idle_pieces",
    metadata,
    fleet_id(primary_key=True),
    Column("vehicle_id", Text, primary_key=True),
    Column("start_s", Double, primary_key=True),
    *(required(name, Double) for name in ("end_s", "lat", "lon")),
    Index(None, "fleet_id", "start_s"),
    info={"derived": True},
)
