"""Topic models: each driver's own, and the one that the fleet shares."""

from sqlalchemy import ARRAY, BigInteger, Column, Double, Integer, LargeBinary, Table, Text, Uuid
from sqlalchemy.dialects.postgresql import JSONB

from app.db.tables.base import Time, fleet_id, metadata, owned_by, required

fleet_topics = Table(
    "fleet_topics",
    metadata,
    fleet_id(primary_key=True),
    required("id", Uuid),  # new with each fit
    required("params", JSONB),
    required("driver_count", Integer),  # this and the next: the fleet's, at the fit
    required("fix_count", BigInteger),
    required("fitted_at", Time),
    Column("model", LargeBinary),  # FleetTopics; null if no fix had every signal
)

# A row goes with the driver model whose road states are its documents.
driver_topics = Table(
    "driver_topics",
    metadata,
    owned_by("driver_model_id", "driver_models.id", primary_key=True),
    fleet_id(),
    required("params", JSONB),
    required("fix_count", BigInteger),  # the driver's, at the fit
    required("fitted_at", Time),
    Column("model", LargeBinary),  # TopicModel; null with a reason
    Column("reason", Text),
    Column("evaluation", JSONB(none_as_null=True)),
)

topic_profiles = Table(
    "topic_profiles",
    metadata,
    owned_by("driver_model_id", "driver_models.id", primary_key=True),
    fleet_id(),
    required("fix_count", BigInteger),  # the driver's, at the time
    required("fleet_topics_id", Uuid),
    Column("shares", ARRAY(Double)),  # of those topics; null if no fix had every signal
)
