"""A fleet's roads."""

from geoalchemy2 import Geometry
from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Identity,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    Uuid,
)

from app.db.tables.base import created_at, fleet_id, metadata, owned_by, required, view

networks = Table(
    "networks",
    metadata,
    Column("id", Uuid, primary_key=True),
    fleet_id(),
    required("serial", BigInteger, Identity()),  # the greater is the newer
    required("name", Text),
    required("source", Text),
    required("digest", LargeBinary),  # of its ways
    required("graph_file_id", ForeignKey("files.id")),  # Roads.save
    required("ways", Integer),
    required("turn_restrictions", Integer),
    required("speed_limit_share", Double),
    required("bbox", ARRAY(Double)),
    # Everywhere near its roads.
    required("area", Geometry("MULTIPOLYGON", srid=4326, spatial_index=False, nullable=False)),
    created_at(),
    Index(None, "fleet_id", "digest", unique=True),
)

# Where roads were added or deleted, until the trips there have been marked to be matched again.
stale_areas = Table(
    "stale_areas",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    fleet_id(index=True),
    required("area", Geometry("MULTIPOLYGON", srid=4326, spatial_index=False, nullable=False)),
)

# For queries and maps. Matching reads the graph file.
road_ways = Table(
    "road_ways",
    metadata,
    owned_by("network_id", "networks.id", primary_key=True),
    Column("entry", Integer, primary_key=True),  # the index into the network's Ways
    fleet_id(),
    required("way_id", BigInteger),
    Column("name", Text),
    required("road_class", Text),
    required("access", Text),
    *(required(name, Boolean) for name in ("forward", "backward")),
    *(required(name, Boolean) for name in ("link", "roundabout", "tunnel", "bridge")),
    Column("forward_limit_kmh", Double),  # for cars, without conditional limits
    required("forward_limit_source", Text),
    Column("backward_limit_kmh", Double),
    required("backward_limit_source", Text),
    required("geom", Geometry("MULTILINESTRING", srid=4326, spatial_index=False, nullable=False)),
    Index(None, "network_id", "way_id"),
    Index(None, "geom", postgresql_using="gist"),
)

view(
    "roads",
    """
    SELECT (n.serial << 32) + w.entry AS id, n.name AS network, w.*
    FROM road_ways w JOIN networks n ON n.id = w.network_id
    """,
)
