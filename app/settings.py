"""The operator's settings, from `ODOGRAPH_*` environment variables."""

import os
from functools import cache
from pathlib import Path

import platformdirs
from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict

# Root's home is closed to the unprivileged user that PostgreSQL may have to run as.
_ROOT = os.geteuid() == 0


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ODOGRAPH_", env_ignore_empty=True)

    database_url: str | None = None
    broker_url: str | None = None
    api_key: str | None = Field(default=None, repr=False)
    data_dir: Path = Path("/var/lib/odograph") if _ROOT else platformdirs.user_data_path("odograph")
    cache_dir: Path = (
        Path("/var/cache/odograph") if _ROOT else platformdirs.user_cache_path("odograph")
    )
    system_servers: bool = True  # false: take PostgreSQL and Valkey from conda-forge regardless
    max_upload_bytes: int = 8 * 2**30
    max_json_bytes: int = 16 * 2**20  # of any body that is parsed in memory
    max_requests_per_s: float = 5000  # for each key, in each API process
    max_waiting_jobs: int = 10_000  # for each fleet


@cache
def settings() -> Settings:
    return Settings()
