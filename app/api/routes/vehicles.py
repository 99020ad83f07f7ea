"""Vehicles, drivers, and the roster between them."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from app.api.bodies import Body, file_or
from app.api.jobs import STARTS_JOB, accepted
from app.api.paging import Page, Paging
from app.api.parameters import (
    DRIVER,
    Admin,
    DateOrder,
    DriverId,
    FileZone,
    Name,
    Reader,
    RowId,
    Seen,
    Title,
    VehicleId,
)
from app.services import access
from app.services.drivers import directory
from app.services.intake import roster, vehicles
from odograph.errors import InputError
from odograph.fixes import VehicleType

router = APIRouter(prefix="/v1", tags=["Fleet"])


class Vehicle(BaseModel):
    vehicle_id: str
    name: str | None
    type: VehicleType | None
    team: str | None
    last_seen: datetime | None = Field(description="The time of its latest fix.")
    merged_into: str | None = Field(description="The vehicle that this is another id of.")


class VehicleChange(BaseModel):
    """Only the fields that are sent change."""

    type: VehicleType | None = Field(None, examples=["truck"])
    name: Title | None = None
    team: Title | None = None


class Merge(BaseModel):
    other_id: Name = Field(examples=["357073291234567"])


class Driver(BaseModel):
    driver_id: str
    team: str | None
    trajectories: int
    first_start: datetime
    last_end: datetime


class Assignment(BaseModel):
    model_config = ConfigDict(extra="forbid")

    vehicle_id: Name = Field(examples=["van-7"])
    driver_id: Name = Field(examples=["driver-12"])
    start: AwareDatetime
    end: AwareDatetime | None = Field(None, description="Excluded. Null: until further notice.")


class Roster(BaseModel):
    items: list[Assignment]


class RosterEntry(Assignment):
    model_config = ConfigDict(extra="ignore")

    id: int
    has_trips: bool = Field(description="Whether its vehicle has any trip, at any time.")


@router.get("/drivers")
def list_drivers(
    fleet_id: Reader,
    paging: Paging,
    drivers: Seen,
    contains: Annotated[
        str, Query(description="Part of the id. Case, accents and spaces are ignored.")
    ] = "",
) -> Page[Driver]:
    """List drivers.

    Gives every driver who has a trajectory, ordered by id.
    """
    return Page[Driver].model_validate(
        paging.by_key(
            lambda after, limit: directory.listing(fleet_id, after, limit, contains, drivers),
            driver_id=Name,
        )
    )


@router.get(DRIVER)
def get_driver(fleet_id: Reader, driver_id: DriverId) -> Driver:
    """Get a driver.

    Gives the same as the list does. An id with no trajectory gets 404.
    """
    return Driver.model_validate(directory.get(fleet_id, driver_id))


@router.get("/vehicles")
def list_vehicles(fleet_id: Reader, paging: Paging, request: Request) -> Page[Vehicle]:
    """List vehicles.

    Gives each vehicle's name, type, team and latest fix, and any vehicle that it was merged into,
    ordered by id.
    """
    team = request.state.caller.team
    return Page[Vehicle].model_validate(
        paging.by_key(lambda after, n: vehicles.listing(fleet_id, after, n, team), vehicle_id=Name)
    )


@router.get("/vehicles/{vehicle_id:text}")
def get_vehicle(fleet_id: Reader, vehicle_id: VehicleId, request: Request) -> Vehicle:
    """Get a vehicle.

    Gives the same as the list does, also for an id that was merged into another.
    """
    return Vehicle.model_validate(vehicles.get(fleet_id, vehicle_id, request.state.caller.team))


@router.patch("/vehicles/{vehicle_id:text}", **STARTS_JOB)
def change_vehicle(fleet_id: Admin, vehicle_id: VehicleId, change: VehicleChange) -> Response:
    """Set a vehicle's type, name or team.

    The type decides which speed limits and thresholds apply, so the vehicle's trips are processed
    again. It outranks a type that the vehicle's uploads give, and null goes back to that.
    """
    if not (changes := change.model_dump(exclude_unset=True)):
        raise InputError("invalid_request", "Send a type, a name or a team.")
    job_id = vehicles.change(fleet_id, vehicle_id, changes)
    access.forget_callers()
    return accepted(fleet_id, job_id)


@router.post("/vehicles/{vehicle_id:text}/merge", **STARTS_JOB)
def merge_vehicles(fleet_id: Admin, vehicle_id: VehicleId, merge: Merge) -> Response:
    """Merge two vehicle ids.

    `other_id` becomes a second id of this vehicle, in past and future fixes. This cannot be undone.
    """
    return accepted(fleet_id, vehicles.merge(fleet_id, vehicle_id, merge.other_id))


@router.get("/roster")
def list_roster(fleet_id: Reader, paging: Paging) -> Page[RosterEntry]:
    """List the roster.

    The entries are ordered by vehicle, then by start time.
    """
    return Page[RosterEntry].model_validate(
        paging.by_key(
            lambda after, limit: roster.listing(fleet_id, after, limit),
            vehicle_id=Name,
            start=datetime,
        )
    )


@router.post(
    "/roster",
    **STARTS_JOB,
    openapi_extra=file_or(Roster, "A table of vehicle_id, driver_id, start and end."),
)
def add_to_roster(
    fleet_id: Admin,
    sent: Body,
    replace: Annotated[bool, Query(description="Drop the present roster first.")] = False,
    timezone: FileZone = None,
    date_order: DateOrder | None = None,
) -> Response:
    """Add to the roster.

    The roster says who drove which vehicle and when. An entry replaces any with the same vehicle
    and start. A vehicle's name serves as its id, if no other has it. The job moves the affected
    trips and results to their drivers.
    """
    if sent.name:
        entries = roster.read_entries(fleet_id, sent.name, sent.content, timezone, date_order)
    else:
        entries = sent.parsed(Roster).model_dump()["items"]
    return accepted(fleet_id, roster.assign(fleet_id, entries, replace))


@router.delete("/roster/{entry_id}", **STARTS_JOB)
def delete_roster_entry(fleet_id: Admin, entry_id: RowId) -> Response:
    """Delete a roster entry.

    The job gives the affected trips back to the drivers that they have without it.
    """
    return accepted(fleet_id, roster.unassign(fleet_id, entry_id))
