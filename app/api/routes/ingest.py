"""Where trackers send their fixes.

These routes parse their own requests, so that a bad fix is counted instead of refused. A refusal
would stall the tracker's queue.
"""

from collections import Counter
from datetime import UTC
from typing import Any
from urllib.parse import parse_qsl

import orjson
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from app.api.bodies import inlined_schema
from app.api.parameters import Name, Sender
from app.api.schemas import FullFix
from app.services.live import ingest, protocols
from odograph.errors import InputError
from odograph.reading.values.unit_names import speed_unit_named
from odograph.reading.values.zones import zone_named
from odograph.units import MPS_PER_UNIT

MOST_FIELDS = 500

router = APIRouter(prefix="/v1/ingest", tags=["Live"])


class LiveFix(FullFix):
    vehicle_id: Name | None = Field(None, description="Overrides the batch's, as does `driver_id`.")
    driver_id: Name | None = None


class LiveFixes(BaseModel):
    vehicle_id: Name | None = None
    driver_id: Name | None = None
    fixes: list[LiveFix] = Field(max_length=protocols.MOST_FIXES)


class Receipt(BaseModel):
    accepted: int = Field(description="Fixes stored, including repeats, which are merged later.")
    rejected: dict[str, int] = Field(examples=[{"zero_position": 1}])


def _json_body(schema: Any = None, *, required: bool = True) -> dict[str, Any]:
    content = {"application/json": {"schema": schema or {"type": "object"}}}
    return {"requestBody": {"required": required, "content": content}}


def _query(name: str, description: str, example: Any, **schema: Any) -> dict[str, Any]:
    schema = {"type": "string" if isinstance(example, str) else "number", **schema}
    return {
        "name": name,
        "in": "query",
        "description": description,
        "schema": schema,
        "example": example,
    }


_OSMAND_QUERY = [
    _query("id", "The vehicle. Or `deviceid`.", "van-7"),
    _query("lat", "Or `location=lat,lon`.", 60.16952),
    _query("lon", "Degrees.", 24.93545),
    _query("timestamp", "Unix seconds or milliseconds, or ISO 8601. Default: now.", "1715673600"),
    _query("speed", "In `speed_unit`.", 15.1),
    _query(
        "speed_unit", "The OsmAnd app sends mps.", "knots", enum=[*MPS_PER_UNIT], default="knots"
    ),
    _query("bearing", "Or `heading`.", 72),
    _query("accuracy", "Metres.", 5),
    _query("driverUniqueId", "The driver.", "Aino"),
    _query("ignition", "true or false.", "true"),
    _query("valid", "false sets the fix aside.", "true"),
    _query("timezone", "Of a timestamp without an offset. Default: UTC.", "Europe/Helsinki"),
]
_EMPTY: dict[str, Any] = {
    "response_class": Response,
    "response_description": "The fix was stored, or counted at /v1/live/faults",
}


@router.get(
    "/osmand", name="ingest_osmand_query", openapi_extra={"parameters": _OSMAND_QUERY}, **_EMPTY
)
@router.post(
    "/osmand",
    openapi_extra={"parameters": _OSMAND_QUERY, **_json_body(required=False)},
    **_EMPTY,
)
async def ingest_osmand(fleet_id: Sender, request: Request) -> Response:
    """Receive a fix by the OsmAnd protocol.

    Send a query string or a form, with speed in knots unless `speed_unit` is given, or POST JSON,
    with speed in m/s. The key may also be sent as `?key=`, or as the password of Basic
    authentication.
    """
    body = await request.body() if request.method == "POST" else b""
    if body.lstrip().startswith(b"{"):
        reports = list(protocols.osmand_json(_parsed(body)))
    else:
        fields = dict(request.query_params.items()) | (_form(body) if body else {})
        unit = speed_unit_named(fields["speed_unit"]) if "speed_unit" in fields else "knots"
        zone = zone_named(fields["timezone"]) if "timezone" in fields else UTC
        if unit is None or zone is None:
            detail = "speed_unit is kmh, mph, mps or knots, and timezone is as Europe/Berlin."
            raise InputError("bad_option", detail)
        reports = [protocols.osmand_query(fields, unit, zone)]
    await ingest.store(fleet_id, reports)
    return Response()


@router.post("/traccar", openapi_extra=_json_body(), **_EMPTY)
async def ingest_traccar(fleet_id: Sender, request: Request) -> Response:
    """Receive a fix from Traccar.

    This is the target for Traccar's position forwarding, with `forward.type` set to `json`. Speed
    is in knots.
    """
    await ingest.store(fleet_id, [protocols.traccar(_parsed(await request.body()))])
    return Response()


@router.post("/fixes", openapi_extra=_json_body(inlined_schema(LiveFixes)))
async def ingest_fixes(fleet_id: Sender, request: Request) -> Receipt:
    """Receive a batch of fixes.

    The fixes may belong to any vehicles and come in any order. They are stored before the reply.
    """
    reports = list(protocols.own(_parsed(await request.body())))
    await ingest.store(fleet_id, reports)
    rejected = Counter(report.fault for report in reports if not report.usable)
    return Receipt.model_validate(
        {"accepted": len(reports) - rejected.total(), "rejected": rejected}
    )


def _parsed(body: bytes) -> Any:
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise InputError("invalid_request", f"The body is not JSON: {error}") from None


def _form(body: bytes) -> dict[str, str]:
    try:
        return dict(parse_qsl(body.decode(errors="replace"), max_num_fields=MOST_FIELDS))
    except ValueError:
        raise InputError("invalid_request", f"Send at most {MOST_FIELDS} fields.") from None
