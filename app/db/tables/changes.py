"""Which trajectories have changed, in an order that a reader can follow.

Triggers note each change, without a number, so writers never wait for each other. Notes are
numbered once they are committed, by one reader at a time, so no number can appear behind a cursor.
A backup leaves all this out: restoring it fires the triggers, and starts a new feed.
"""

from sqlalchemy import ARRAY, BigInteger, Column, Date, Index, Table, Uuid, func, text

from app.db.tables.base import fleet_id, metadata, required

_REBUILT = {"derived": True, "rebuilt": True}

# The migration has the triggers. Each note names trajectories, or the times of changed weather.
change_notes = Table(
    "change_notes",
    metadata,
    fleet_id(index=True),
    Column("trajectory_ids", ARRAY(BigInteger)),
    Column("first_s", BigInteger),
    Column("last_s", BigInteger),
    info=_REBUILT,
)

# Each trajectory's latest change. Of a deleted one, this is all that is left.
changes = Table(
    "changes",
    metadata,
    fleet_id(primary_key=True),
    Column("trajectory_id", BigInteger, primary_key=True),
    required("number", BigInteger),
    Column("deleted_on", Date),
    Index(None, "fleet_id", "number"),
    Index(None, "deleted_on", postgresql_where=text("deleted_on IS NOT NULL")),
    info=_REBUILT,
)

change_feeds = Table(
    "change_feeds",
    metadata,
    fleet_id(primary_key=True),
    required("id", Uuid, server_default=func.gen_random_uuid()),
    required("latest", BigInteger, server_default="0"),  # the last number given
    required("forgotten", BigInteger, server_default="0"),  # that of the last deletion dropped
    info=_REBUILT,
)
