"""Behaviour models, the labels that they gave, and the verdicts on slices."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Table,
    Uuid,
)
from sqlalchemy.dialects.postgresql import JSONB

from app.db.packed import packed_column
from app.db.tables.base import (
    created_at,
    fleet_id,
    fleet_of_trip,
    metadata,
    owned_by,
    required,
    view,
)
from odograph.behaviour import LABELS, MEASURES
from odograph.scoring.verdicts import VERDICT_COLUMNS

behaviour_models = Table(
    "behaviour_models",
    metadata,
    Column("id", Uuid, primary_key=True),
    fleet_id(),
    required("automatic", Boolean),
    required("params", JSONB),
    required("seed", Integer),
    required("slices_used", Integer),
    required("clusters", JSONB),  # each level's names
    required("content", LargeBinary),  # BehaviourModel.to_bytes
    Column("report", JSONB(none_as_null=True)),  # made when it is first asked for
    created_at(),
    Index(None, "fleet_id", "created_at", "id"),
)

# The model that labels a fleet's slices, and how the fleet stood when it took over.
active_behaviour_models = Table(
    "active_behaviour_models",
    metadata,
    fleet_id(primary_key=True),
    required("model_id", ForeignKey("behaviour_models.id")),
    required("pinned", Boolean),
    required("settings", JSONB),  # of behaviour
    required("ground", JSONB),  # the settings of slicing, and the networks
    required(
        "withdrawn", Boolean, server_default="false"
    ),  # an upload that it was fitted on is gone
    Column("sample", LargeBinary),  # a digest of the trips that an automatic fit drew on
    required("slices_then", BigInteger),
    required("driving_then", BigInteger),  # slices, and the fixes of trips that have none
    # Upper bounds on both as they are now, which spare each upload from counting the whole fleet.
    required("slices_at_most", BigInteger),
    required("driving_at_most", BigInteger),
)

slice_labels = Table(
    "slice_labels",
    metadata,
    owned_by("trajectory_id", "analyses.trajectory_id", primary_key=True),
    fleet_of_trip(),
    required("model_id", Uuid),
    required("codes", LargeBinary),  # a byte for each of each slice's `CODES`
    required("points", LargeBinary),  # for SQL: `twkb.timed_points` of the slices
    Index(None, "fleet_id", "model_id"),
)

# Made with a trip's events and score, and from the same evidence.
slice_verdicts = Table(
    "slice_verdicts",
    metadata,
    owned_by("trajectory_id", "analyses.trajectory_id", primary_key=True),
    fleet_of_trip(index=True),
    required("abnormal_count", Integer),
    packed_column("verdicts", VERDICT_COLUMNS),
    required("codes", LargeBinary),  # for SQL: each slice's `VERDICT_CODES`
    info={"derived": True},
)

CODES = ("label", "tsl1", "tsl2", "tsl3", "speeding", "speed_kmh")
VERDICT_CODES = ("exceeded", "score")
SCORE_STEPS = 50  # to each unit of the anomaly score
MISSING = 255

_BYTE = {
    name: f"get_byte({table}.codes, {len(codes)} * n + {at})"
    for table, codes in (("l", CODES), ("v", VERDICT_CODES))
    for at, name in enumerate(codes)
}
_WORDS = ", ".join(f"'{word}'" for word in LABELS)
_CAUSES = ",\n               ".join(
    f"CASE WHEN {_BYTE['exceeded']} & {1 << bit} > 0 THEN '{name}' END"
    for bit, name in enumerate(MEASURES)
)

view(
    "slices",
    f"""
    SELECT (t.id << 20) + n AS id, t.fleet_id, t.id AS trajectory_id, n AS slice,
           t.vehicle_id, t.driver_id, t.trip_id, l.model_id,
           to_timestamp(ST_Z(p.geom)) AS start, to_timestamp(ST_M(p.geom)) AS "end",
           (ARRAY[{_WORDS}])[1 + {_BYTE["label"]}] AS label,
           nullif({_BYTE["tsl1"]}, {MISSING}) AS tsl1,
           nullif({_BYTE["tsl2"]}, {MISSING}) AS tsl2,
           nullif({_BYTE["tsl3"]}, {MISSING}) AS tsl3,
           nullif({_BYTE["speeding"]}, 0) = 2 AS speeding,
           nullif({_BYTE["score"]}, {MISSING}) >= {SCORE_STEPS} AS abnormal,
           nullif(concat_ws(', ',
               {_CAUSES}
           ), '') AS abnormal_in,
           CAST(nullif({_BYTE["score"]}, {MISSING}) AS real) / {SCORE_STEPS} AS anomaly_score,
           {_BYTE["speed_kmh"]} AS mean_speed_kmh,
           CAST(ST_Force2D(p.geom) AS geometry(Point, 4326)) AS geom
    FROM trajectories t JOIN slice_labels l ON l.trajectory_id = t.id
         LEFT JOIN slice_verdicts v ON v.trajectory_id = t.id,
         ST_Dump(ST_SetSRID(ST_GeomFromTWKB(l.points), 4326)) p,
         LATERAL (SELECT p.path[1] - 1 AS n) numbered
    """,
)
