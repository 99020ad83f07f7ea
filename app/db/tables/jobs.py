"""Long work, and the steps that workers take from it."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Identity,
    Index,
    Integer,
    Table,
    Text,
    Uuid,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB

from app.db.tables.base import Time, created_at, fleet_id, metadata, owned_by, required

jobs = Table(
    "jobs",
    metadata,
    Column("id", Uuid, primary_key=True),
    fleet_id(),
    Column("parent_id", ForeignKey("jobs.id", ondelete="SET NULL"), index=True),
    required("kind", Text),
    required("params", JSONB),
    required("state", Text),
    required("background", Boolean, server_default="false"),  # nobody is waiting for it
    required("again", Boolean, server_default="false"),  # it must repeat its stages before it ends
    Column("stage", Text),
    # Of the whole job: the stages that are over, and the one under way.
    required("share_before", Double, server_default="0"),
    required("stage_share", Double, server_default="0"),
    Column("result", JSONB(none_as_null=True)),
    Column("error", JSONB(none_as_null=True)),
    created_at(),
    Column("finished_at", Time, index=True),
    Index(None, "fleet_id", "created_at", "id"),
    Index(None, "fleet_id", "created_at", postgresql_where=text("finished_at IS NULL")),
)

steps = Table(
    "steps",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),  # also the key of its advisory lock
    fleet_id(),
    owned_by("job_id", "jobs.id", index=True),
    required("stage", Text),
    required("payload", JSONB),
    Column("due_at", Time),  # its place in the queue; null once done, failed or cancelled
    Column("not_before", Time),  # set when it puts itself off
    required("attempts", Integer, server_default="0"),
    required("progress", Double, server_default="0"),
    Column("result", JSONB(none_as_null=True)),  # once it is done: its models, by type
    Index(None, "due_at", "id", postgresql_where=text("due_at IS NOT NULL")),
)
