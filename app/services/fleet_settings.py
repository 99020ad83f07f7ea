"""What a fleet has set, over the defaults."""

from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, field_validator
from sqlalchemy import Connection, select

from app.db.engine import transaction
from app.db.tables.fleets import fleets
from odograph.behaviour import BehaviourParams
from odograph.cutting import CutParams
from odograph.destinations import DriverParams
from odograph.hours import HoursParams
from odograph.localtime import checked_zone
from odograph.scoring import ScoreParams
from odograph.slicing import SliceParams
from odograph.topics import TopicParams

_ADVANCED = Field(
    description="Advanced: these tune a method, and a fleet seldom needs them.",
    json_schema_extra={"x-advanced": True},
)


class FleetSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    timezone: str | None = Field(
        None,
        description="Of the fleet's days, which are UTC without it, and of uploaded times "
        "that carry no offset.",
        examples=["Europe/Lisbon"],
    )
    retention_days: int | None = Field(
        None,
        ge=1,
        le=36500,
        description="Fixes older than this are erased, with all that came of them.",
    )
    cutting: CutParams = CutParams()
    scoring: ScoreParams = ScoreParams()
    hours: HoursParams = HoursParams()
    slicing: Annotated[SliceParams, _ADVANCED] = SliceParams()
    behaviour: Annotated[BehaviourParams, _ADVANCED] = BehaviourParams()
    drivers: Annotated[DriverParams, _ADVANCED] = DriverParams()
    topics: Annotated[TopicParams, _ADVANCED] = TopicParams()

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        return checked_zone(name)

    @property
    def zone(self) -> ZoneInfo:
        """The one in which the fleet's days begin."""
        return ZoneInfo(self.timezone or "UTC")


def settings_of(db: Connection, fleet_id: int) -> FleetSettings:
    stored = db.execute(select(fleets.c.settings).where(fleets.c.id == fleet_id)).scalar_one()
    return FleetSettings.model_validate(stored)


def get(fleet_id: int) -> FleetSettings:
    with transaction() as db:
        return settings_of(db, fleet_id)
