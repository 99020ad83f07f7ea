"""The people who sign in, and drivers' teams."""

from sqlalchemy import BigInteger, Column, Identity, Index, LargeBinary, Table, Text

from app.db.tables.base import Time, created_at, fleet_id, metadata, required

people = Table(
    "people",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    fleet_id(),
    required("name", Text),
    required("login", Text),  # the name, without case or repeated spaces
    required("role", Text),
    Column("team", Text),
    Column("driver_id", Text),
    # Hashes, and bytes so that a driver's export leaves them out.
    Column("password", LargeBinary),
    Column("invitation", LargeBinary, unique=True),
    Column("invited_until", Time),
    created_at(),
    Index(None, "login", "fleet_id", unique=True),
)

driver_teams = Table(
    "driver_teams",
    metadata,
    fleet_id(primary_key=True),
    Column("driver_id", Text, primary_key=True),
    required("team", Text),
)
