"""The operator's settings for roads, from `ODOGRAPH_*` environment variables."""

from pathlib import Path

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict


class RoadSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ODOGRAPH_", env_ignore_empty=True)

    implicit_limits: Path | None = None  # a CSV file of further codes such as RO:urban
    fetch_roads: bool = True  # false: refuse to, even when asked
    overpass_url: str = "https://overpass-api.de/api"
    nominatim_url: str = "https://nominatim.openstreetmap.org"
    geofabrik_url: str = "https://download.geofabrik.de"
    city_km2: float = Field(default=1000.0, ge=0, le=100_000)  # a larger area comes from Geofabrik
    max_fetch_bytes: int = Field(default=2**30, ge=1, le=2**40)  # for one network
    # After a 429, as Overpass asks. A sixth of it after any other failure.
    fetch_pause_s: float = Field(default=30.0, ge=0, le=600)
