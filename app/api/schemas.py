"""Shapes that several topics share."""

from typing import Generic, Literal, TypeVar

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

Shape = TypeVar("Shape")
Properties = TypeVar("Properties")
Position = tuple[float, float]  # lon, lat

MOST_FIXES = 50_000  # of a trip that is matched or predicted within a request


class Point(BaseModel):
    type: Literal["Point"] = "Point"
    coordinates: Position


class LineString(BaseModel):
    type: Literal["LineString"] = "LineString"
    coordinates: list[Position]


class MultiLineString(BaseModel):
    type: Literal["MultiLineString"] = "MultiLineString"
    coordinates: list[list[Position]]


class Feature(BaseModel, Generic[Shape, Properties]):
    type: Literal["Feature"] = "Feature"
    geometry: Shape
    properties: Properties


class FeatureCollection(BaseModel, Generic[Shape, Properties]):
    type: Literal["FeatureCollection"] = "FeatureCollection"
    features: list[Feature[Shape, Properties]]


class Fix(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    time: AwareDatetime
    lat: float = Field(ge=-90, le=90)
    lon: float = Field(ge=-180, le=180)
    speed_kmh: float | None = None
    heading: float | None = Field(None, description="Degrees clockwise from north.")
    accuracy_m: float | None = None


class FullFix(Fix):
    satellites: int | None = None
    ignition: bool | None = None
    dead_reckoning: bool | None = None
    acceleration_mps2: float | None = Field(None, description="Along the direction of travel.")
