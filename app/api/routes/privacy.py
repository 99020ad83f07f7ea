"""Erasing and exporting what is stored about someone."""

from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field

from app.api.downloads import attachment, gives_file
from app.api.jobs import STARTS_JOB, accepted
from app.api.parameters import DRIVER, Admin, Bound, DriverId, Name, VehicleId, period_of
from app.services.privacy import erasure, export
from app.services.privacy.subjects import Subject
from app.services.times import EVER_S

router = APIRouter(prefix="/v1", tags=["Privacy"])

ZIP = "application/zip"


class Erasure(BaseModel):
    """The fixes to erase: those that match all the fields given."""

    model_config = ConfigDict(extra="forbid")

    driver_id: Name | None = None
    vehicle_id: Name | None = Field(None, examples=["van-7"])
    since: Bound | None = Field(None, alias="from")
    until: Bound | None = Field(None, alias="to", description="Excluded.")


@router.post("/erasures", **STARTS_JOB)
def erase(fleet_id: Admin, what: Erasure) -> Response:
    """Erase a period.

    Erases the fixes of a period, or one driver's or vehicle's part of it, and everything derived
    from them.
    """
    since, until = period_of(fleet_id, what.since, what.until)
    since_s = max(since.timestamp(), -EVER_S) if since else -EVER_S
    until_s = min(until.timestamp(), EVER_S) if until else EVER_S
    subject = Subject(
        driver_id=what.driver_id, vehicle_id=what.vehicle_id, since_s=since_s, until_s=until_s
    )
    return accepted(fleet_id, erasure.erase(fleet_id, subject))


@router.delete(DRIVER, **STARTS_JOB)
def erase_driver(fleet_id: Admin, driver_id: DriverId) -> Response:
    """Erase a driver.

    Erases their trips, results and models, and the fixes that show where the vehicle stood before
    and after their trips. An id with nothing stored gets 404.
    """
    return accepted(
        fleet_id, erasure.erase(fleet_id, Subject(driver_id=driver_id), must_exist=True)
    )


@router.get(f"{DRIVER}/export", **gives_file(ZIP))
def export_driver(fleet_id: Admin, driver_id: DriverId) -> Response:
    """Export a driver's data.

    Gives their fixes, trips, slices, events, places and roster entries as a ZIP of CSV files.
    """
    return attachment("driver.zip", ZIP, export.archive(fleet_id, driver_id))


@router.delete("/vehicles/{vehicle_id:text}", **STARTS_JOB)
def erase_vehicle(fleet_id: Admin, vehicle_id: VehicleId) -> Response:
    """Erase a vehicle.

    Erases its fixes and everything derived from them. An id with nothing stored gets 404.
    """
    return accepted(
        fleet_id, erasure.erase(fleet_id, Subject(vehicle_id=vehicle_id), must_exist=True)
    )
