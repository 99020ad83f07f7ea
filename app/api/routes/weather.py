"""Weather to set beside slices."""

from fastapi import APIRouter, Response

from app.api.bodies import Body, file_or
from app.api.jobs import STARTS_JOB, accepted
from app.api.parameters import Admin, DateOrder, During, FileZone, Sender
from app.services import weather

router = APIRouter(prefix="/v1", tags=["Weather"])

_TABLE = (
    "CSV or Parquet with time, lat, lon and any of precipitation_mm, temperature_c, "
    "wind_speed_mps and wind_direction_deg."
)


@router.post("/weather", **STARTS_JOB, openapi_extra=file_or(None, _TABLE))
def upload_weather(
    fleet_id: Sender,
    sent: Body,
    timezone: FileZone = None,
    date_order: DateOrder | None = None,
) -> Response:
    """Upload weather.

    Every slice, old or new, then shows the nearest observation within 50 km and 90 minutes.
    """
    options = {"timezone": timezone, "date_order": date_order}
    job_id = weather.upload(fleet_id, sent.name or "request", sent.content, options)
    return accepted(fleet_id, job_id)


@router.delete("/weather", status_code=204)
def delete_weather(fleet_id: Admin, period: During) -> None:
    """Delete weather.

    Deletes the observations in the period, or all of them if no period is given.
    """
    weather.erase(fleet_id, period.since, period.until)
