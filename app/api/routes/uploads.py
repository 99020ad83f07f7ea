"""Sending fixes, and what became of them."""

from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

import orjson
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, ConfigDict, Field, field_validator

from app.api.bodies import Body, file_or
from app.api.downloads import CSV, Bom, attachment, gives_file
from app.api.fields import COMMAS, SEVERAL
from app.api.jobs import STARTS_JOB, Job, accepted
from app.api.json_trips import Trip, Trips, refuse_unknown_fields
from app.api.paging import Number, Page, Paging
from app.api.parameters import Admin, DateOrder, Name, Reader, Sender
from app.services.intake import uploads
from odograph.reading import REJECTED_SCHEMA
from odograph.spreadsheet import csv_parts

router = APIRouter(prefix="/v1", tags=["Uploads"])


class Options(BaseModel):
    """How to read a file, where its content leaves that open."""

    model_config = ConfigDict(extra="forbid")

    timezone: Name | None = Field(None, description="The IANA zone of times that have no offset.")
    speed_unit: Name | None = Field(None, description="kmh, mph, mps or knots.")
    vehicle_id: Name | None = Field(None, description="For rows without one.")
    driver_id: Name | None = Field(None, description="For rows without one.")
    vehicle_type: Name | None = Field(None, description="car, van, truck, bus or motorcycle.")
    columns: list[str] = Field(
        [],
        description="`ours=yours` for each, or one JSON object. `trip_id=` ignores that column.",
    )
    signals: list[Name] = Field([], description="Further numeric columns to keep.")
    date_order: DateOrder | None = None
    encoding: Name | None = None
    crs: Name | None = Field(None, description="Of coordinates that are not WGS 84 degrees.")
    week_rollover: Literal["correct", "keep"] | None = None
    date: Name | None = Field(None, description="YYYY-MM-DD, for a file with only times of day.")
    start_time: Name | None = Field(None, description="ISO 8601, for times that count from it.")
    time_unit: Name | None = Field(None, description="Of numbers: s, ms, us, ns or excel.")
    repeated_hour: Literal["first", "second"] | None = None
    degrees_scale: float | None = Field(None, description="1000000 for millionths of a degree.")
    dry_run: bool = Field(False, description="Preview the upload, and store no fix.")

    @field_validator("columns")
    @classmethod
    def _pairs(cls, given: list[str]) -> list[str]:
        if len(given) == 1 and given[0].startswith("{"):
            given = [f"{ours}={yours or ''}" for ours, yours in orjson.loads(given[0]).items()]
        if not all("=" in pair for pair in given):
            raise ValueError("write each as ours=yours, such as lat=Breite")
        return given

    def for_reading(self) -> dict[str, Any]:
        options = self.model_dump(exclude={"dry_run", "forget"}, exclude_defaults=True)
        if self.columns:
            options["columns"] = {
                ours: yours or None for ours, yours in (p.split("=", 1) for p in self.columns)
            }
        return options


class RetryOptions(Options):
    forget: Annotated[list[Name], COMMAS] = Field(
        [], description=f"The names of earlier options to drop. {SEVERAL}"
    )


class Upload(BaseModel):
    id: UUID
    name: str
    size_bytes: int
    options: dict[str, str | float | list[str] | dict[str, str | None]]
    created_at: datetime
    retryable: bool = Field(description="The file is still kept, after a failure or a dry run.")
    job: Job = Field(description="Its latest job, whose result says what was read.")


@router.post(
    "/trajectories",
    **STARTS_JOB,
    openapi_extra=file_or(Trip | Trips, "A table or track of fixes, plain, gzipped or in a ZIP."),
)
def upload_trajectories(
    fleet_id: Sender, options: Annotated[Options, Query()], sent: Body
) -> Response:
    """Upload GPS fixes.

    Send a file as the multipart field `file`, or one or several trips as JSON. The upload is stored
    before the reply. Its job succeeds once the trips are matched, labelled and scored, and their
    drivers' models include them. Bad rows are counted, and the good ones are kept.
    """
    name, reading = sent.name or "request", options.for_reading()
    if sent.name is None:
        named = [*options.signals, *reading.get("columns", {}).values()]
        refuse_unknown_fields(sent.content.read(), named)
        sent.content.seek(0)
    return accepted(
        fleet_id, uploads.create(fleet_id, name, sent.content, reading, options.dry_run)
    )


@router.get("/uploads")
def list_uploads(fleet_id: Reader, paging: Paging) -> Page[Upload]:
    """List uploads.

    The newest comes first, each with its latest job.
    """
    return Page[Upload].model_validate(
        paging.by_key(lambda after, n: uploads.listing(fleet_id, after, n), serial=Number)
    )


@router.get("/uploads/{upload_id}")
def get_upload(fleet_id: Reader, upload_id: UUID) -> Upload:
    """Get an upload.

    The result of its job says what was read from it.
    """
    return Upload.model_validate(uploads.get(fleet_id, upload_id))


@router.get("/uploads/{upload_id}/rejected", **gives_file(CSV))
def download_rejected_rows(fleet_id: Reader, upload_id: UUID, bom: Bom = False) -> Response:
    """Download an upload's rejected rows.

    The CSV file gives each row's place in the upload, the reason and the row's text.
    """
    parts = csv_parts(REJECTED_SCHEMA, uploads.rejected(fleet_id, upload_id))
    return attachment("rejected.csv", CSV, parts, bom)


@router.post("/uploads/{upload_id}/retry", **STARTS_JOB)
def retry_upload(
    fleet_id: Sender, upload_id: UUID, options: Annotated[RetryOptions, Query()]
) -> Response:
    """Retry an upload.

    Reads a failed or previewed upload again. The options given here override its earlier ones. Use
    it to carry out a dry run without sending the file again.
    """
    job_id = uploads.retry(
        fleet_id, upload_id, options.for_reading(), options.forget, options.dry_run
    )
    return accepted(fleet_id, job_id)


@router.delete("/uploads/{upload_id}", **STARTS_JOB)
def delete_upload(fleet_id: Admin, upload_id: UUID) -> Response:
    """Delete an upload.

    Everything derived from it is deleted too. Fixes that another upload also sent are kept.
    """
    return accepted(fleet_id, uploads.remove(fleet_id, upload_id))
