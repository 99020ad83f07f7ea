"""All the tables at once, for what goes through each: migrations, backups and erasure."""

from app.db.tables import (  # noqa: F401
    behaviour,
    changes,
    coaching,
    drivers,
    erasures,
    fleets,
    idling,
    jobs,
    live,
    networks,
    notifications,
    people,
    score_sums,
    scoring,
    staleness,
    stops,
    topics,
    trajectories,
    uploads,
    weather,
)
from app.db.tables.base import metadata, views

__all__ = ["metadata", "views"]
