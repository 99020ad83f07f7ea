"""What an upload's job and its dry run report."""

from datetime import datetime
from typing import Literal, NamedTuple
from uuid import UUID

from pydantic import BaseModel, Field

from app.services.jobs import FollowUp
from app.services.networks.notices import Missing, missing_roads


class RejectedRow(BaseModel):
    source: str = Field(description="The file, archive member or sheet.")
    row: int
    reason: str
    detail: str
    text: str | None


class Source(BaseModel):
    """How a file, archive member or sheet was understood."""

    source: str
    format: str
    columns: dict[str, str] = Field(description="Our name to yours.")
    timezone: str | None = Field(description="Given to times that had no offset.")
    speed_unit: str | None
    notes: list[str]


class SameVehicle(BaseModel):
    """To merge them, POST `other_id` to /v1/vehicles/{vehicle_id}/merge once both are stored."""

    vehicle_id: str
    other_id: str
    detail: str


class Account(BaseModel):
    """`rows` = `accepted` + `duplicates` + the sum of `rejected`."""

    upload_id: UUID
    rows: int
    accepted: int
    duplicates: int = Field(description="Rows for an instant that already had a fix.")
    rejected: dict[str, int] = Field(description="Reason to count.")
    rejected_examples: list[RejectedRow] = Field(description="The first row of each reason.")
    rejected_url: str | None = Field(description="All of them, as CSV.")
    sources: list[Source]
    trajectories: int = Field(description="Those that hold its fixes.")
    missing: list[Missing]
    notes: list[str] = Field(description="Signs that these fixes were put together wrongly.")
    same_vehicles: list[SameVehicle] = Field([], description="Two ids that have one track.")


class UploadResult(Account):
    kind: Literal["upload"] = "upload"
    new_trajectories: int
    trajectories_url: str
    slices: int
    distance_m: float
    follow_ups: list[FollowUp]


class SampleFix(BaseModel):
    vehicle_id: str
    trip_id: str | None
    driver_id: str | None
    time: datetime
    lat: float
    lon: float
    speed_kmh: float | None


class VehicleCoverage(BaseModel):
    vehicle_id: str
    fixes: int
    first: datetime
    last: datetime
    days: int = Field(description="UTC days with at least one fix.")


class Measurable(BaseModel):
    what: Literal["routes", "behaviour", "speeding", "harsh_driving", "destinations"]
    measurable: bool
    reason: str


class PreviewResult(Account):
    """What the upload would do. Nothing is stored until it is retried without `dry_run`."""

    kind: Literal["preview"] = "preview"
    sample: list[SampleFix]
    local_timezone: str | None = Field(
        None, description="Where the first fix lies.", examples=["Europe/Lisbon"]
    )
    vehicle_count: int
    vehicles: list[VehicleCoverage] = Field(description="The first 1,000.")
    median_interval_s: float | None = Field(description="Null if no trip has two fixes.")
    road_coverage: float | None = Field(
        description="The share of a sample of fixes on the fleet's roads. Null with no trip."
    )
    measurable: list[Measurable]


class Totals(NamedTuple):
    """Over the trips that hold an upload's fixes."""

    trips: int
    new_trips: int
    slices: int
    distance_m: float
    kept: int  # fixes
    set_aside: int
    off_road: int  # this and the rest count trips
    without_limits: int
    unsliced: int


def missing(totals: Totals) -> list[Missing]:
    found = missing_roads(totals.off_road)
    if totals.without_limits:
        remedy = (
            "Their roads have no mapped limit, so speeding there counts only against an inferred "
            "one, a speed cap (PATCH /v1/settings) or limits that you give "
            "(POST /v1/limit-corrections)."
        )
        found.append(Missing(what="limits", trajectories=totals.without_limits, remedy=remedy))
    if totals.unsliced:
        remedy = "Each says why in `no_slices_reason`. Most often its fixes are too far apart."
        found.append(Missing(what="slices", trajectories=totals.unsliced, remedy=remedy))
    if not totals.trips:
        remedy = (
            "No vehicle moved far enough, or its fixes are over half an hour apart and would need "
            "trip ids. /v1/stops says which."
        )
        found.append(Missing(what="trips", trajectories=0, remedy=remedy))
    return found
