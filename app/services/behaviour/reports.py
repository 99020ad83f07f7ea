"""A model's report and its plots, and comparisons of two models."""

import io
from uuid import UUID

from pydantic import TypeAdapter
from sqlalchemy import Connection, select, update

from app.db.engine import lock, transaction
from app.db.tables.behaviour import behaviour_models
from app.services import caches
from app.services.behaviour import models
from app.services.behaviour.samples import sampled_slices
from app.services.jobs import Json
from app.services.scoring import verdicts
from odograph.behaviour import BehaviourModel
from odograph.behaviour.findings import Comparison, Report
from odograph.slicing import Slices

_m = behaviour_models.c
_REPORT = TypeAdapter(Report)
_plots: caches.Recent[bytes] = caches.Recent(32)


def store(db: Connection, model_id: UUID, model: BehaviourModel, sliced: Slices) -> Json:
    """Make a model's report on these slices, and keep it."""
    report = model.report(sliced, verdicts=verdicts.of_sample(db, sliced)).to_dict()
    db.execute(update(behaviour_models).where(_m.id == model_id).values(report=report))
    return report


def get(fleet_id: int, model_id: UUID) -> Report:
    """An automatic model's is made on first request, for nobody reads most of them."""
    with transaction() as db:
        models.describe(db, fleet_id, model_id)
        lock(db, fleet_id, "behaviour report", [str(model_id)])
        stored = db.scalar(select(_m.report).where(_m.id == model_id))
        if stored is None:
            model = models.load(fleet_id, model_id)
            stored = store(db, model_id, model, sampled_slices(db, fleet_id))
    return _REPORT.validate_python(stored)


def plot(fleet_id: int, model_id: UUID, name: str) -> bytes:
    """As PNG."""
    report = get(fleet_id, model_id)

    def draw() -> bytes:
        from odograph.behaviour.plots import FIGURES

        image = io.BytesIO()
        FIGURES[name](report).savefig(image, format="png", dpi=130)
        return image.getvalue()

    return _plots.get((model_id, name), model_id, draw)  # a report never changes


def compare(fleet_id: int, first_id: UUID, second_id: UUID) -> Comparison:
    with transaction() as db:
        for model_id in (first_id, second_id):
            models.describe(db, fleet_id, model_id)
        sliced = sampled_slices(db, fleet_id)
        judged = verdicts.of_sample(db, sliced)
    return models.load(fleet_id, first_id).compare(models.load(fleet_id, second_id), sliced, judged)
