"""What a fleet's trips under way are judged by: settings, roads, reviews, model and standard."""

from functools import cache
from uuid import UUID

from sqlalchemy import Connection

from app.services import networks
from app.services.behaviour import models
from app.services.scoring import standards
from app.services.scoring.assessing import review_of
from odograph.behaviour import BehaviourModel
from odograph.live import Rules


def rules_of(db: Connection, fleet_id: int) -> tuple[Rules, UUID | None]:
    """With the id of the model, if the fleet has one. The standard is its latest."""
    in_force, standard = standards.load(db, fleet_id)
    settings, model_id = in_force.settings, models.active_id(db, fleet_id)
    rules = Rules(
        models.load(fleet_id, model_id) if model_id else _words_only(),
        settings.cutting,
        settings.slicing,
        lambda trips: networks.match(db, fleet_id, trips)[0],
        settings.scoring,
        standard,
        lambda matched: review_of(db, fleet_id, matched)[0],
    )
    return rules, model_id


@cache
def _words_only() -> BehaviourModel:
    """For a fleet whose first trip is still under way."""
    return BehaviourModel().fit_observed([])
