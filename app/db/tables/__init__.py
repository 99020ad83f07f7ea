"""The schema, one module per topic. Importing this package declares all of it."""

from app.db.tables import (
    behaviour,
    drivers,
    fleets,
    jobs,
    live,
    networks,
    notifications,
    score_sums,
    scoring,
    topics,
    trajectories,
    uploads,
    weather,
)

__all__ = [
    "behaviour",
    "drivers",
    "fleets",
    "jobs",
    "live",
    "networks",
    "notifications",
    "score_sums",
    "scoring",
    "topics",
    "trajectories",
    "uploads",
    "weather",
]
