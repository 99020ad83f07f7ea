"""What the pages' maps draw underneath."""

from typing import Annotated

from fastapi import APIRouter, Path
from pydantic import BaseModel, Field

from app.api.parameters import Reader, Seen
from app.services.networks import map_tiles

router = APIRouter(prefix="/v1", tags=["Roads"])

Index = Annotated[int, Path(ge=0)]


class RoadName(BaseModel):
    name: str
    length: int = Field(description="Of the road that it may be written along.")
    along: tuple[int, int, int, int] = Field(description="x and y of a point, and of another.")


class MapTile(BaseModel):
    extent: int = Field(description="Coordinates run from 0 to this, rightwards and downwards.")
    paths: dict[str, str] = Field(
        description="SVG path data by road class. `driven` is the latest trips that have no roads.",
        examples=[{"residential": "M 120 80 l 40 -12 18 3"}],
    )
    names: list[RoadName]


@router.get("/map-tiles/{zoom}/{x}/{y}")
def get_map_tile(
    fleet_id: Reader, zoom: Annotated[int, Path(ge=0, le=20)], x: Index, y: Index, drivers: Seen
) -> MapTile:
    """Get a map tile.

    Gives the fleet's roads in one Web Mercator tile, as SVG path data. Minor roads appear at higher
    zooms. The web pages draw their maps from these tiles.
    """
    return MapTile.model_validate(map_tiles.tile(fleet_id, zoom, x, y, drivers))
