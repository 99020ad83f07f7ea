"""A fleet's settings."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Response

from app.api.jobs import STARTS_JOB, accepted
from app.api.parameters import Admin, Reader
from app.api.unknown_names import check_fields, names_in
from app.services import fleet_settings, settings_changes
from app.services.fleet_settings import FleetSettings

router = APIRouter(prefix="/v1/settings", tags=["Fleet"])


@router.get("")
def get_settings(fleet_id: Reader) -> FleetSettings:
    """Get the fleet's settings.

    The reply includes every default.
    """
    return fleet_settings.get(fleet_id)


@router.patch("", **STARTS_JOB)
def change_settings(
    fleet_id: Admin,
    patch: Annotated[
        dict[str, Any], Body(examples=[{"timezone": "Europe/Lisbon", "cutting": {"stop_s": 300}}])
    ],
) -> Response:
    """Change the fleet's settings.

    Send only the fields that change. A null restores the default. The job recomputes the results
    that depend on them.
    """
    check_fields(patch, names_in(FleetSettings))
    return accepted(fleet_id, settings_changes.change_settings(fleet_id, patch))
