"""Parameters that many routes take."""

import re
from dataclasses import replace
from datetime import UTC, date, datetime, time
from typing import Annotated, Any, Literal
from urllib.parse import unquote
from uuid import UUID

from fastapi import Depends, Path, Query, Request, Security
from fastapi.security import HTTPBearer
from pydantic import (
    AfterValidator,
    Field,
    StringConstraints,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)
from starlette.concurrency import run_in_threadpool
from starlette.convertors import StringConvertor, register_url_convertor

from app.api import limits
from app.services import fleet_settings, teams
from app.services.access import Caller, Scope
from app.services.errors import Forbidden
from app.services.scoring.periods import Period
from app.services.teams import Drivers
from app.services.trips.filters import Box, Filter
from odograph.errors import InputError


class _Text(StringConvertor):
    def convert(self, value: str) -> str:
        return unquote(value)


# A path parameter declared as `{driver_id:text}` may hold any text, slashes too. The middleware
# leaves those escaped for it.
register_url_convertor("text", _Text())

SECURITY_SCHEME = "key"
# This only documents the header. The middleware has already checked the key.
_BEARER = HTTPBearer(auto_error=False, scheme_name=SECURITY_SCHEME)


def _fleet_for(needed: Scope) -> Any:
    async def fleet_id(request: Request, _: Annotated[object, Depends(_BEARER)]) -> int:
        if not request.state.caller.may(needed):
            raise Forbidden("scope_needed", f"This call needs a key with the scope '{needed}'.")
        await limits.enforce(request)
        return request.state.caller.fleet_id

    return Security(fleet_id, scopes=[needed])


# The id of the caller's fleet, if their key has this scope.
Reader = Annotated[int, _fleet_for("read")]
Sender = Annotated[int, _fleet_for("ingest")]
Admin = Annotated[int, _fleet_for("admin")]


async def _reviewer(request: Request, _: Annotated[int, _fleet_for("review")]) -> Caller:
    return request.state.caller


Reviewer = Annotated[Caller, Depends(_reviewer)]

RowId = Annotated[int, Path(ge=0, lt=2**63)]
Name = Annotated[str, StringConstraints(min_length=1, max_length=256, pattern=r"^[^\x00]*$")]
# What a person types to call something by.
Title = Annotated[Name, StringConstraints(strip_whitespace=True)]
Day = Annotated[date, Field(ge=date(1970, 1, 1), le=date(2999, 12, 31))]


async def _seen(
    request: Request, team: Annotated[Title | None, Query(description="Only its drivers.")] = None
) -> Drivers:
    caller = request.state.caller
    if team is None or caller.drivers is not None:
        return caller.drivers
    return await run_in_threadpool(teams.drivers_of_known, caller.fleet_id, team)


# The drivers whom the reply may be about: the caller's own, or else those of the team asked for.
Seen = Annotated[Drivers, Depends(_seen)]


async def _seen_or_one(drivers: Seen, driver_id: str | None = None) -> Drivers:
    if driver_id is None:
        return drivers
    return frozenset([driver_id] if drivers is None or driver_id in drivers else [])


SeenOrOne = Annotated[Drivers, Depends(_seen_or_one)]


def _utc_by_default(at: datetime) -> datetime:
    return at if at.tzinfo else at.replace(tzinfo=UTC)


def _date_if_alone(given: Any, parse: ValidatorFunctionWrapHandler) -> date:
    at = parse(given)
    return at.date() if re.fullmatch(r"\d{4}-\d\d-\d\d", str(given)) else at


Instant = Annotated[datetime, AfterValidator(_utc_by_default)]
# One end of a period. A date alone stays a `date`, until `period_of` gives it the fleet's zone.
Bound = Annotated[Instant, WrapValidator(_date_if_alone)]
DateOrder = Literal["dmy", "mdy", "ymd"]
FileZone = Annotated[Name | None, Query(description="The zone of times that have no offset.")]
DriverId = Annotated[Name, Path(description="Percent-encoded, slashes too.", examples=["car-01"])]
VehicleId = DriverId
DRIVER = "/drivers/{driver_id:text}"


def degrees(name: str, text: str, **limits: float) -> list[float]:
    """Parse the parameter `name` as comma-separated numbers, each within ± its limit."""
    try:
        values = [float(part) for part in text.split(",")]
        if all(abs(value) <= most for value, most in zip(values, limits.values(), strict=True)):
            return values
    except ValueError:
        pass
    raise InputError("invalid_request", f"{name} must be {','.join(limits)}, in degrees.")


def period_of(fleet_id: int, since: date | None, until: date | None) -> Period:
    """A date alone is the first instant of that day in the fleet's time zone."""

    def instant(bound: date | None) -> datetime | None:
        if bound is None or isinstance(bound, datetime):
            return bound
        return datetime.combine(bound, time(), fleet_settings.get(fleet_id).zone)

    return Period(instant(since), instant(until))


async def _period(
    request: Request,
    since: Annotated[
        Bound | None,
        Query(
            alias="from",
            description="Included. A date alone is the fleet's day. "
            "A time is UTC unless it has an offset.",
        ),
    ] = None,
    until: Annotated[Bound | None, Query(alias="to", description="Excluded.")] = None,
) -> Period:
    if not (since or until):
        return Period()
    period = await run_in_threadpool(period_of, request.state.caller.fleet_id, since, until)
    if period.since and period.until and period.since >= period.until:
        detail = (
            "`from` must be before `to`, which is excluded: for one day, give the next as `to`."
        )
        raise InputError("invalid_request", detail)
    return period


During = Annotated[Period, Depends(_period)]


async def _box(
    bbox: Annotated[
        str | None, Query(description="west,south,east,north", examples=["-8.7,41.1,-8.5,41.2"])
    ] = None,
) -> Box | None:
    if bbox is None:
        return None
    west, south, east, north = degrees("bbox", bbox, west=180, south=90, east=180, north=90)
    if south > north:  # west may exceed east: such a box crosses the antimeridian
        raise InputError("invalid_request", "bbox must be west,south,east,north.")
    return west, south, east, north


Within = Annotated[Box | None, Depends(_box)]


async def _filter(
    period: During,
    box: Within,
    drivers: Seen,
    driver_id: str | None = None,
    vehicle_id: str | None = None,
    trip_id: str | None = None,
    upload_id: UUID | None = None,
) -> Filter:
    return Filter(
        driver_id, vehicle_id, trip_id, upload_id, period.since, period.until, box, drivers=drivers
    )


Which = Annotated[Filter, Depends(_filter)]


async def _counted(
    which: Which,
    counted: Annotated[
        bool,
        Query(
            description="Only what the period's scorecards count: the scored trips that start in "
            "it, and their events that are not dismissed."
        ),
    ] = False,
) -> Filter:
    return replace(which, counted=counted)


WhichCounted = Annotated[Filter, Depends(_counted)]
