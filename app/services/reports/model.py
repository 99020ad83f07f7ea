"""What a weekly report holds."""

from datetime import date, datetime

from pydantic import BaseModel, Field


class ReportWeek(BaseModel):
    week: date = Field(description="Its Monday.")
    drivers: int
    median_score: float | None = Field(description="Among those with enough driving to rank.")
    distance_km: float
    events: int | None = Field(description="Null if none could be detected.")
    events_per_100_km: float | None


class ChangedDriver(BaseModel):
    """This week against the four before, net of the fleet's drift and of chance."""

    driver_id: str
    before: float
    after: float
    points: float
    interval: tuple[float, float]


class TalkTo(BaseModel):
    driver_id: str
    score: float
    about: str = Field(description="The part of the score that cost most.")
    points_lost: float
    events: int | None = Field(description="Of that part.")
    last_talk: date | None


class DriverShare(BaseModel):
    driver_id: str
    hours: float


class ReportHours(BaseModel):
    kind: str
    hours: float | None = Field(description="Null for idling where no ignition is reported.")
    episodes: int | None
    most: list[DriverShare] = Field(description="The three drivers who have most.")


class ReportSpot(BaseModel):
    lat: float
    lon: float
    road_name: str | None
    events: int
    drivers: int


class SilentTracker(BaseModel):
    vehicle_id: str
    name: str | None
    last_seen: datetime


class WeeklyReport(BaseModel):
    fleet_name: str
    team: str | None
    week: date = Field(description="Its Monday.")
    timezone: str
    made_at: datetime
    trend: list[ReportWeek] = Field(description="Eight weeks, of which this is the last.")
    changed: list[ChangedDriver] = Field(description="The five largest clear changes.")
    talk_to: list[TalkTo] = Field(description="The five lowest scores under 80.")
    disputes_waiting: int = Field(description="Now.")
    hours: list[ReportHours]
    hot_spots: list[ReportSpot]
    silent: list[SilentTracker] = Field(
        description="Heard in these eight weeks but not in the last five days. The latest ten."
    )
    silent_count: int
