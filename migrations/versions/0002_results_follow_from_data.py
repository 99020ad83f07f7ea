"""Keep what is stale in the data, and give each month its standard.

Facts are migrated. Derived results are dropped, and rebuilt in the background.
"""

import json
import tempfile
from itertools import count
from pathlib import Path
from typing import Any
from uuid import UUID

from alembic import op
from sqlalchemy import Connection, text

from odograph.behaviour import params as behaviour_params
from odograph.roads.graph import Roads
from odograph.topics import params as topic_params

revision = "0002"
down_revision = "0001"

# The settings of `scoring` and `slicing` that had no upper bound, with the one that they have now.
_MOST = {
    "tolerance_kmh": 100,
    "min_speeding_s": 3600,
    "min_ranked_km": 1_000_000,
    **{f"harsh_{kind}_mps2": 100 for kind in ("acceleration", "braking", "cornering")},
    **dict.fromkeys(("stride_s", "min_span_s", "heading_span_m", "standstill_mps"), 3600),
    **dict.fromkeys(("max_speed_mps", "max_acceleration_mps2", "max_turn_rate_dps"), 3600),
}


def upgrade() -> None:
    script = Path(__file__).with_suffix(".sql").read_text(encoding="utf-8")
    op.get_bind().connection.cursor().execute(script)
    _upgrade_settings(op.get_bind())
    _upgrade_roads(op.get_bind())


def _upgrade_settings(db: Connection) -> None:
    """Those that are gone are dropped, and the others are moved within today's bounds."""
    for table, key, column, part, upgraded in (
        ("fleets", "id", "settings", "scoring", _bounded),
        ("fleets", "id", "settings", "slicing", _bounded),
        ("fleets", "id", "settings", "topics", topic_params.upgraded),
        ("fleets", "id", "settings", "behaviour", behaviour_params.upgraded),
        ("jobs", "id", "params", "params", behaviour_params.upgraded),
        ("behaviour_models", "id", "params", None, behaviour_params.upgraded),
        ("active_behaviour_models", "fleet_id", "settings", None, behaviour_params.upgraded),
    ):
        store = text(f"UPDATE {table} SET {column} = CAST(:value AS jsonb) WHERE {key} = :key")
        for row_key, value in db.execute(text(f"SELECT {key}, {column} FROM {table}")).all():
            if part is None:
                value = upgraded(value)
            elif isinstance(value.get(part), dict):
                value[part] = upgraded(value[part])
            else:
                continue
            db.execute(store, {"key": row_key, "value": json.dumps(value)})


def _bounded(value: Any, name: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _bounded(item, key) for key, item in value.items()}
    return min(float(value), _MOST[name]) if name in _MOST else value


def _upgrade_roads(db: Connection) -> None:
    """Graphs gain ceilings and vehicles' own limits. Their rows are then stored again."""
    db.execute(text("TRUNCATE road_ways"))
    for fleet_id, file_id in db.execute(text("SELECT fleet_id, graph_file_id FROM networks")).all():
        with tempfile.TemporaryDirectory(prefix="odograph-") as folder:
            path = Path(folder, "graph")
            _take_file(db, file_id, path)
            roads = Roads.load(path)
            roads.save(path)
            _put_file(db, fleet_id, file_id, path)
        shared = text("UPDATE networks SET speed_limit_share = :share WHERE graph_file_id = :id")
        db.execute(shared, {"share": roads.ways.limits.known_share(), "id": file_id})


def _take_file(db: Connection, file_id: UUID, path: Path) -> None:
    take = text("DELETE FROM file_chunks WHERE file_id = :id AND seq = :seq RETURNING data")
    with path.open("wb") as file:
        for seq in count():
            if (data := db.scalar(take, {"id": file_id, "seq": seq})) is None:
                return
            file.write(data)


def _put_file(db: Connection, fleet_id: int, file_id: UUID, path: Path) -> None:
    put = text(
        "INSERT INTO file_chunks (fleet_id, file_id, seq, data) VALUES (:fleet, :id, :seq, :data)"
    )
    with path.open("rb") as file:
        for seq, data in enumerate(iter(lambda: file.read(4 << 20), b"")):
            db.execute(put, {"fleet": fleet_id, "id": file_id, "seq": seq, "data": data})
