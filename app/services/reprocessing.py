"""The job that follows a correction: a deleted upload, a merged vehicle, a changed setting."""

from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel, Field, ValidationError
from sqlalchemy import Connection, select, update

from app.db.engine import transaction
from app.db.tables.fleets import fleets
from app.services import jobs
from app.services.fleet_settings import FleetSettings
from app.services.intake import derivation, windows
from app.services.jobs import FollowUp, Job, Json, Stage
from app.services.trips import changes
from odograph.errors import InputError


class ReprocessResult(BaseModel):
    kind: Literal["reprocess"] = "reprocess"
    trajectories: int = Field(description="How many were looked at again.")
    follow_ups: list[FollowUp]


def summarise(db: Connection, job: Job) -> ReprocessResult:
    count = len(changes.touched(db, job).trajectories)
    return ReprocessResult(trajectories=count, follow_ups=job.follow_ups(db))


# Parameters: `cuts`, payloads from `windows.plan`, and the `trajectories` and `drivers` touched.
CUT = Stage("cut", derivation.cut, lambda db, job: job.params.get("cuts", ()))


def change_settings(fleet_id: int, patch: Json) -> UUID:
    """Apply a JSON merge patch, in which null restores a default, and redo what it bears on."""
    with transaction() as db:
        this = fleets.c.id == fleet_id
        stored = db.scalar(select(fleets.c.settings).where(this).with_for_update(key_share=True))
        old, merged = FleetSettings.model_validate(stored), _patched(stored, patch)
        try:
            new = FleetSettings.model_validate(merged)
        except ValidationError as error:
            causes = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise InputError("invalid_setting", "; ".join(causes)) from None
        db.execute(update(fleets).where(this).values(settings=merged))
        params: Json = {}
        if new.cutting != old.cutting:
            params["cuts"] = windows.plan(db, fleet_id)
        if new.slicing != old.slicing:
            params |= changes.invalidate(db, fleet_id)
        return jobs.submit(db, fleet_id, "reprocess", params)


def _patched(target: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    target = target if isinstance(target, dict) else {}
    merged = target | {key: _patched(target.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in merged.items() if value is not None}
