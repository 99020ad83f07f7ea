"""The weather that a fleet has uploaded."""

from sqlalchemy import REAL, BigInteger, Column, Computed, Double, Table

from app.db.tables.base import fleet_id, metadata, required
from odograph.units import HOUR_S
from odograph.weather import VARIABLES

weather = Table(
    "weather",
    metadata,
    fleet_id(primary_key=True),
    # Slices look up whole hours, which stays quick whatever plan PostgreSQL picks.
    required("hour", BigInteger, Computed(f"time_s / {HOUR_S}", persisted=True), primary_key=True),
    required("lat", Double, primary_key=True),
    required("lon", Double, primary_key=True),
    required("time_s", BigInteger, primary_key=True),
    *(Column(name, REAL) for name in VARIABLES),
)
