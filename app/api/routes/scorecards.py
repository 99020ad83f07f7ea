"""Drivers' scores, and the evidence behind them."""

from datetime import date, datetime
from typing import Annotated, Any, Literal
from urllib.parse import urlencode
from uuid import UUID
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from app.api.downloads import CSV, Bom, attachment, gives_file
from app.api.fields import Fields
from app.api.paging import Page, Paging
from app.api.parameters import DRIVER, DriverId, During, Reader, RowId, Seen
from app.api.routes.events import Kind
from app.services import fleet_settings
from app.services.frames import records
from app.services.scoring import export, lost_points, scorecards, trend
from app.services.scoring.scorecards import Step
from app.services.table_formats import file_parts
from odograph.scoring import ScoreParams
from odograph.scoring.params import PARTS

router = APIRouter(prefix="/v1", tags=["Scorecards"])

PartName: Any = Literal[PARTS]


class ScorePart(BaseModel):
    score: float | None = Field(description="By this part alone. Null if it was not measurable.")
    points_lost: float | None = Field(examples=[3.12])
    event_points: float | None = Field(description="Those of `points_lost` that events cost.")
    weight: float = Field(description="Its share of this score.")
    measured_share: float = Field(
        description="The share of the distance on which it was measured.", examples=[0.82]
    )
    above_usual: float | None = Field(description="0.1 is a tenth above comparable driving.")
    events: int | None = Field(description="Events not dismissed. Null if none could be detected.")


class Trend(BaseModel):
    direction: Literal["improving", "steady", "worsening"]
    points: float = Field(description="From the start of the period to its end, against the fleet.")


class Score(BaseModel):
    score: float | None = Field(
        description="0 to 100, higher is safer. Null if nothing was measurable.", examples=[86.4]
    )
    interval: tuple[float, float] | None = Field(
        description="The 90 % confidence interval.", examples=[[82.9, 90.1]]
    )
    trips: int
    distance_km: float
    duration_h: float
    measured_share: float | None = Field(
        description="The share of the distance that any part measured."
    )
    parts: dict[PartName, ScorePart]
    thin_evidence_points: float | None = Field(
        description="Withheld below 20 measured km. With the parts' points, it makes 100 - score."
    )


class Scorecard(Score):
    driver_id: str
    ranked: bool
    rank: int | None = Field(description="1 is the safest.")
    reason: str | None = Field(description="Why it is not ranked, and the remedy.")
    reason_code: Literal["nothing_measurable", "too_little_driving", "speed_not_judged"] | None
    trend: Trend | None = Field(description="Null with too few trips or days.")


class FleetTotals(BaseModel):
    drivers: int
    ranked: int
    median_score: float | None = Field(description="Among the ranked drivers.")
    distance_km: float = Field(description="Only of the team or driver that the call keeps to.")


class Scorecards(Page[Scorecard]):
    fleet: FleetTotals
    team: FleetTotals | None = Field(description="Of the team or driver that the call keeps to.")
    csv_url: str


class PeriodScore(Score):
    period: date = Field(description="Its first day, in local time. Weeks start on Monday.")


class DriverScorecard(Scorecard):
    fleet: FleetTotals
    series: list[PeriodScore]
    timezone: str = Field(examples=["Europe/Lisbon"])
    settings: ScoreParams
    model_ids: list[UUID] = Field(description="The behaviour models whose baselines were used.")
    version: str = Field(description="The version of odograph.")
    made_at: datetime


class EventRate(BaseModel):
    events: int | None = Field(description="Null if none could be detected.")
    measured_km: float
    per_100_km: float | None = Field(description="Of `measured_km`.")


class FleetStep(BaseModel):
    period: date = Field(description="Its first day, in the fleet's zone. Weeks start on Monday.")
    drivers: int
    distance_km: float
    events: int | None = Field(description="Those not dismissed. Null if none could be detected.")
    events_per_100_km: float | None = Field(description="Of `distance_km`.")
    kinds: dict[Kind, EventRate]
    median_score: float | None = Field(
        description="Of the scores in the `series` of the drivers ranked in the whole period."
    )


class CostlyEvent(BaseModel):
    id: int
    points_lost: float


class LostPoints(BaseModel):
    part: PartName
    points_lost: float
    trajectory_id: int
    trip_id: str
    vehicle_id: str
    start: datetime
    distance_km: float
    above_usual: float | None = Field(description="On this trip.")
    events: list[CostlyEvent]
    comparisons_url: str | None = Field(description="The places behind the rest of the points.")


class PlaceComparison(BaseModel):
    part: PartName
    start: datetime
    end: datetime
    lat: float
    lon: float
    speed_kmh: float | None = Field(description="In a straight line from start to end.")
    usual_speed_kmh: float | None = Field(description="Of others, at that place and heading.")
    acceleration_mps2: float | None
    usual_acceleration_mps2: float | None
    share: float = Field(
        description="Its share of the points that comparisons cost this trip in this part."
    )


@router.get("/scorecards")
def list_scorecards(
    fleet_id: Reader,
    period: During,
    paging: Paging,
    drivers: Seen,
    request: Request,
    order: Literal["best", "worst"] = "best",
    driver_id: str | None = None,
) -> Scorecards:
    """List scorecards.

    Scores each driver on the trips that start in the period, by default all of them. Drivers come
    in order of rank, and the unranked last.
    """
    table = scorecards.ranking(fleet_id, period, worst_first=order == "worst")
    seen = scorecards.of_drivers(table, drivers)
    shown = seen if driver_id is None else seen[seen["driver_id"] == driver_id]
    bounds = {name: at.isoformat() for name, at in zip(("from", "to"), period, strict=True) if at}
    if team := request.query_params.get("team"):
        bounds["team"] = team
    return Scorecards.model_validate(
        paging.by_position(lambda rows: scorecards.described(shown.iloc[rows]))
        | {
            "fleet": scorecards.totals(table, drivers),
            "team": None if drivers is None else scorecards.totals(seen),
            "csv_url": f"/v1/scorecards/export?{urlencode(bounds)}".rstrip("?"),
        }
    )


@router.get("/scorecards/export", **gives_file(CSV))
def export_scorecards(
    fleet_id: Reader,
    period: During,
    drivers: Seen,
    fields: Fields,
    order: Literal["best", "worst"] = "best",
    distance_unit: export.DistanceUnit = "km",
    bom: Bom = False,
) -> Response:
    """Export scorecards.

    Gives every driver's scorecard in a CSV file that is safe to open in a spreadsheet. The file's
    name and its last two columns give the period, in the fleet's time zone.
    """
    table = scorecards.ranking(fleet_id, period, worst_first=order == "worst")
    zone = fleet_settings.get(fleet_id).zone
    table = scorecards.of_drivers(table, drivers)
    whole = export.scorecard_table(table, period, zone, distance_unit)
    parts = file_parts("csv", whole.schema, [whole], fields)
    return attachment(export.file_name(period, zone), CSV, parts, bom)


@router.get("/scorecards/trend")
def list_fleet_trend(
    fleet_id: Reader, period: During, paging: Paging, drivers: Seen, step: Step = "week"
) -> Page[FleetStep]:
    """Follow the fleet over time.

    Gives each day, week or month in which a trip starts. Scores compare drivers with each other, so
    it is the events per 100 km that show the whole fleet changing.
    """
    return Page[FleetStep].model_validate(
        paging.by_position(lambda rows: trend.steps(fleet_id, period, step, drivers)[rows])
    )


@router.get(f"{DRIVER}/scorecard")
def get_scorecard(
    fleet_id: Reader,
    driver_id: DriverId,
    period: During,
    request: Request,
    by: Annotated[Step, Query(description="The step of `series`.")] = "week",
    timezone: Annotated[ZoneInfo | None, Query(description="By default, the fleet's.")] = None,
) -> DriverScorecard:
    """Get a driver's scorecard.

    It adds the score by day, week or month, and the settings and versions that produced it.
    """
    return DriverScorecard.model_validate(
        scorecards.of_driver(
            fleet_id, driver_id, period, by, timezone, request.state.caller.drivers
        )
    )


@router.get(f"{DRIVER}/scorecard/evidence")
def list_lost_points(
    fleet_id: Reader,
    driver_id: DriverId,
    period: During,
    paging: Paging,
    part: PartName | None = None,
) -> Page[LostPoints]:
    """List where a driver lost points.

    Gives each trip and part of the score that cost points, with its events, the costliest first.
    The points add up to those of the scorecard.
    """
    return Page[LostPoints].model_validate(
        paging.by_position(lambda rows: lost_points.trips(fleet_id, driver_id, period, part, rows))
    )


@router.get("/trajectories/{trajectory_id}/comparisons")
def list_comparisons(
    fleet_id: Reader, trajectory_id: RowId, paging: Paging, part: PartName | None = None
) -> Page[PlaceComparison]:
    """List a trip's costly places.

    Gives each place where the trip was faster or harsher than comparable driving, with its value
    and the usual one, in time order.
    """
    found = lost_points.comparisons(fleet_id, trajectory_id, part)
    return Page[PlaceComparison].model_validate(
        paging.by_position(lambda rows: records(found.iloc[rows]))
    )
