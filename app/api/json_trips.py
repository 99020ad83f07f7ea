"""Trips sent as JSON. They are stored and read as a file is, so these models only describe them."""

from collections.abc import Collection
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from app.api.parameters import Name
from app.api.schemas import FullFix
from app.api.unknown_names import parsed, refusal
from odograph.fixes import VehicleType
from odograph.reading.values.column_names import meaning

_OPEN = ConfigDict(extra="allow")


class SentFix(FullFix):
    """It may also have the fields that the options `signals` and `columns` name."""

    model_config = _OPEN


class Trip(BaseModel):
    model_config = _OPEN

    vehicle_id: Name
    driver_id: Name | None = None
    trip_id: Name | None = Field(None, description="Without one, the fixes are cut into trips.")
    vehicle_type: VehicleType | None = None
    fixes: list[SentFix]


class Trips(BaseModel):
    model_config = _OPEN

    trips: list[Trip]


def refuse_unknown_fields(body: bytes, named: Collection[str]) -> None:
    """Those that no file could have as a column either, unless the options have `named` them.

    JSON of any other shape is some tool's export, and may hold what it likes.
    """

    def check(items: Any, model: type[BaseModel], place: str) -> list[dict[str, Any]]:
        objects = [item for item in items if isinstance(item, dict)] if type(items) is list else []
        for name in sorted(set().union(*objects) - {*model.model_fields, *named}):
            if not meaning(name):
                raise refusal("field", place + name, name, model.model_fields)
        return objects

    sent = parsed(body)
    if not isinstance(sent, dict) or not sent.keys() & {"trips", "fixes"}:
        return
    trips = check([sent], Trips, "")[0]["trips"] if "trips" in sent else [sent]
    for trip in check(trips, Trip, "trips." * ("trips" in sent)):
        check(trip.get("fixes"), SentFix, "fixes.")
