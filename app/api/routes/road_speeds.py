"""How fast each road is driven."""

from typing import Annotated, Any, Literal

import pyarrow as pa
import shapely
from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, Field

from app.api.downloads import TABLES, Bom, gives_file, table_file
from app.api.fields import COMMAS, SEVERAL, Fields
from app.api.paging import Number, Page, Paging
from app.api.parameters import Name, Reader, Which
from app.api.schemas import MultiLineString
from app.services import fleet_settings
from app.services.frames import records
from app.services.scoring import road_speeds
from app.services.table_formats import FormatName, plain_schema
from odograph.fixes import VehicleType
from odograph.localtime import checked_zone
from odograph.speeds_by_road import GROUPINGS, WEEKDAYS

router = APIRouter(prefix="/v1/roads/speeds", tags=["Roads"])

Grouping: Any = Literal[(*GROUPINGS, "none")]
Weekday: Any = Literal[WEEKDAYS]


class RoadSpeed(BaseModel):
    """A pass is one trip's drive along the way. Its speed includes any wait at a junction."""

    way_id: int
    direction: Literal["forward", "backward"]
    name: str | None
    hour: int | None = Field(None, description="This and the next four are null unless in `by`.")
    weekday: Weekday | None = None
    driver_id: str | None = None
    vehicle_id: str | None = None
    vehicle_type: VehicleType | None = None
    road_class: str
    speed_limit_kmh: float | None = Field(description="The highest that applied to any pass.")
    speed_limit_source: str
    passes: int
    vehicles: int
    distance_m: float
    mean_kmh: float = Field(description="All the distance over all the time.")
    p15_kmh: float
    median_kmh: float
    p85_kmh: float
    std_kmh: float | None = Field(description="Null for a single pass.")
    interval_s: float | None = Field(description="The median time between those trips' fixes.")
    geometry: MultiLineString | None = Field(description="The whole way, in this direction.")


def _wanted(
    fleet_id: Reader,
    which: Which,
    by: Annotated[list[Grouping], COMMAS, Query(description=SEVERAL)] = ["hour"],  # noqa: B006
    way_id: Annotated[list[Number] | None, COMMAS, Query(description=SEVERAL)] = None,
    min_passes: Annotated[int, Query(ge=1, le=10**9)] = 1,
    timezone: Annotated[Name | None, Query(description="By default, the fleet's.")] = None,
) -> road_speeds.Wanted:
    groups = [name for name in by if name != "none"]
    zone = checked_zone(timezone) or fleet_settings.get(fleet_id).zone.key
    return road_speeds.Wanted(which, groups, zone, way_id or (), min_passes)


Wanted = Annotated[road_speeds.Wanted, Depends(_wanted)]


@router.get("")
def list_road_speeds(fleet_id: Reader, wanted: Wanted, paging: Paging) -> Page[RoadSpeed]:
    """List speeds by road.

    Gives the count and spread of speeds for each way, direction and hour, from up to 50,000 trips.
    Each page is worked out afresh, so export the whole table if you need it all.
    """
    table = road_speeds.table(fleet_id, wanted)

    def shown(rows: slice) -> list[dict[str, Any]]:
        shapes = [line and line.__geo_interface__ for line in table["geometry"][rows]]
        items = records(table[rows].drop(columns="geometry"))
        return [item | {"geometry": shape} for item, shape in zip(items, shapes, strict=True)]

    return Page[RoadSpeed].model_validate(paging.by_position(shown))


@router.get("/export", **gives_file(*TABLES))
def export_road_speeds(
    fleet_id: Reader, wanted: Wanted, fields: Fields, format: FormatName = "csv", bom: Bom = False
) -> Response:
    """Export speeds by road.

    Gives the whole list as one file. In CSV and Parquet, `geometry` is well-known text.
    """
    frame = road_speeds.table(fleet_id, wanted)
    frame["geometry"] = shapely.to_wkt(frame["geometry"].to_numpy(), 7)
    table = pa.Table.from_pandas(frame, preserve_index=False)
    schema = plain_schema(table.schema)
    return table_file("road_speeds", format, schema, [table.cast(schema)], fields, bom)
