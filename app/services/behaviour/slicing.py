"""Slices of stored trips. They and their features are quicker to compute than to store and read."""

from collections.abc import Iterable

from sqlalchemy import Connection

from app.services.fleet_settings import settings_of
from app.services.scoring import corrections
from app.services.trips.stored import load_routes
from odograph.matching import Matched
from odograph.slicing import Slices, slices


def of_matched(db: Connection, fleet_id: int, matched: Matched) -> Slices:
    """By the fleet's settings, and with the limits in force."""
    return slices(corrections.applied(db, fleet_id, matched), settings_of(db, fleet_id).slicing)


def of_stored(db: Connection, fleet_id: int, ids: Iterable[int]) -> Slices:
    """Of those of these trajectories that are matched, in the order of their ids."""
    return of_matched(db, fleet_id, load_routes(db, fleet_id, ids))
