"""Who may use the service."""

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Column,
    ForeignKey,
    Identity,
    Integer,
    LargeBinary,
    Table,
    Text,
)
from sqlalchemy.dialects.postgresql import JSONB

from app.db.tables.base import Time, created_at, fleet_id, metadata, required

fleets = Table(
    "fleets",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    required("name", Text, unique=True),
    required("settings", JSONB, server_default="{}"),  # only what differs from the defaults
    required("erasures", Integer, server_default="0"),  # processes drop their caches when it grows
    # Of the algorithms: all that its results were last wholly derived by, and that of its cuts.
    required("version", BigInteger, server_default="0"),
    required("cut_version", BigInteger, server_default="0"),
    created_at(),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    fleet_id(),
    required("name", Text),
    required("sha256", LargeBinary, unique=True),
    required("scopes", ARRAY(Text)),
    Column("parent_id", ForeignKey("api_keys.id", ondelete="CASCADE")),  # of a browser's session
    Column("expires_at", Time),  # revoking sets it, so that a restart cannot bring the key back
    Column("team", Text),  # this or the next limits what it sees
    Column("driver_id", Text),
    # Of a person's session, which has their role and limit in place of its own.
    Column("person_id", ForeignKey("people.id", ondelete="CASCADE"), index=True),
    created_at(),
)
