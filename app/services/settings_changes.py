"""Changing a fleet's settings."""

from typing import Any
from uuid import UUID

from pydantic import ValidationError
from sqlalchemy import select, update

from app.db.engine import transaction
from app.db.tables.fleets import fleets
from app.services import jobs, versions
from app.services.errors import again_after_deadlock
from app.services.fleet_settings import FleetSettings
from app.services.jobs import Json
from app.services.trips.staleness import Reprocess
from odograph.errors import InputError


@again_after_deadlock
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
        # Every other result carries a version that covers its settings.
        if new.cutting != old.cutting:
            db.execute(update(fleets).where(this).values(cut_version=versions.OUTDATED))
        return jobs.submit(db, fleet_id, Reprocess())


def _patched(target: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    target = target if isinstance(target, dict) else {}
    merged = target | {key: _patched(target.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in merged.items() if value is not None}
