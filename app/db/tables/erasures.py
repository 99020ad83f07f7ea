"""Erasures that have been accepted. Each is carried through, whatever becomes of its job."""

from sqlalchemy import BigInteger, Column, Identity, Index, Table, text
from sqlalchemy.dialects.postgresql import JSONB

from app.db.tables.base import created_at, fleet_id, metadata, required

erasures = Table(
    "erasures",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    fleet_id(),
    # These two name the subject, and are null once it is complete.
    Column("subject", JSONB(none_as_null=True)),  # app.services.privacy.subjects.Subject
    Column("erased", JSONB(none_as_null=True)),  # Erased, once the fixes are gone
    required("fixes", BigInteger, server_default="0"),
    Column("discarded", JSONB(none_as_null=True)),  # uploads, once they have been looked through
    created_at(),
    Index(None, "fleet_id", postgresql_where=text("subject IS NOT NULL")),
)
