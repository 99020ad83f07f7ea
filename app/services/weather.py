"""Uploaded weather. It is joined to slices when they are read, so it may come before or after."""

from datetime import datetime
from typing import IO, Literal
from uuid import UUID

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field
from sqlalchemy import ARRAY, Connection, cast, delete, func, literal, select
from sqlalchemy.dialects.postgresql import insert

from app.db.bulk import fetch
from app.db.engine import lock, transaction
from app.db.queries import among
from app.db.tables.weather import weather
from app.services import files, jobs
from app.services.fleet_settings import settings_of
from app.services.jobs import Job, Json, Request, Stage
from odograph.errors import InputError
from odograph.geo import METRES_PER_DEGREE
from odograph.slicing import Slices
from odograph.units import HOUR_S
from odograph.weather import VARIABLES, Weather, read_weather
from odograph.weather.observations import MAX_AGE_S, MAX_DISTANCE_M

_w = weather.c
_COLUMNS = ("time_s", "lat", "lon", *VARIABLES)
_ROWS_AT_ONCE = 50_000


class WeatherRequest(Request):
    kind = "weather"
    file_id: UUID
    options: Json


class WeatherResult(BaseModel):
    """`rows` = `accepted` + `duplicates` + the sum of `rejected`."""

    kind: Literal["weather"] = "weather"
    rows: int
    accepted: int
    duplicates: int = Field(description="Rows for a place and time that another row has too.")
    rejected: dict[str, int] = Field(description="Reason to count.", examples=[{"bad_time": 2}])
    variables: list[str] = Field(description="Those it has values for.", examples=[VARIABLES])


def upload(fleet_id: int, name: str, content: IO[bytes], options: Json) -> UUID:
    """`options` are the `timezone` and `date_order` of `read_weather`."""
    with transaction() as db:
        file_id = files.store(db, fleet_id, name, content)
        return jobs.submit(db, fleet_id, WeatherRequest(file_id=file_id, options=options))


def erase(fleet_id: int, since: datetime | None, until: datetime | None) -> None:
    query = delete(weather).where(_w.fleet_id == fleet_id)
    if since:
        query = query.where(_w.time_s >= since.timestamp())
    if until:
        query = query.where(_w.time_s < until.timestamp())
    with transaction() as db:
        lock(db, fleet_id, "weather")
        db.execute(query)


def columns_of(db: Connection, fleet_id: int, sliced: Slices) -> pd.DataFrame:
    """`VARIABLES`, row for row with the slices; NaN where no observation is near."""
    table, rows = sliced.table, []
    if table.rows:
        reach = int(MAX_AGE_S // HOUR_S) + 1
        driven = np.unique(table["start_s"] // HOUR_S).astype(np.int64)
        hours = np.unique(driven[:, None] + np.arange(-reach, reach + 1))
        margin_deg = 1.01 * MAX_DISTANCE_M / METRES_PER_DEGREE
        query = select(*(_w[name] for name in _COLUMNS)).where(
            _w.fleet_id == fleet_id,
            among(_w.hour, hours.tolist()),
            _w.lat.between(table["lat"].min() - margin_deg, table["lat"].max() + margin_deg),
        )
        rows = fetch(db, query)
    if not rows:
        return pd.DataFrame(np.full((table.rows, len(VARIABLES)), np.nan, "f4"), columns=VARIABLES)
    return Weather(pd.DataFrame(np.array(rows, np.float64), columns=_COLUMNS)).join(sliced)


def _read(db: Connection, job: Job, _: None) -> WeatherResult:
    request = job.request(WeatherRequest)
    file_id, options = request.file_id, request.options
    options["timezone"] = options["timezone"] or settings_of(db, job.fleet_id).timezone
    try:
        found = _usable(db, file_id, options)
    except InputError:
        with transaction() as apart:  # the step's own transaction is about to be undone
            files.discard(apart, file_id)
        raise
    files.discard(db, file_id)
    observations, rejected = found.observations, found.rejected
    lock(db, job.fleet_id, "weather")
    for start in range(0, len(observations), _ROWS_AT_ONCE):
        _merge(db, job.fleet_id, observations[start : start + _ROWS_AT_ONCE])
    return WeatherResult(
        rows=len(observations) + found.duplicates + sum(rejected.values()),
        accepted=len(observations),
        duplicates=found.duplicates,
        rejected=rejected,
        variables=[name for name in VARIABLES if observations[name].notna().any()],
    )


def _usable(db: Connection, file_id: UUID, options: Json) -> Weather:
    with files.on_disk(db, file_id) as path:
        if not path.stat().st_size:
            raise InputError("no_weather", "The file is empty or no longer kept. Send it again.")
        found = read_weather(path, **options)
    if found.observations.empty:
        detail = f"No row is usable ({found.rejected}). Times must be ISO 8601 or Unix seconds."
        raise InputError("no_weather", detail)
    return found


def _merge(db: Connection, fleet_id: int, observations: pd.DataFrame) -> None:
    """New values replace old ones. A variable that a row lacks keeps its value."""
    cells = (
        observations.astype({"time_s": np.int64}).astype(object).where(observations.notna(), None)
    )
    arrays = (func.unnest(cast(cells[name].tolist(), ARRAY(_w[name].type))) for name in _COLUMNS)
    new = insert(weather).from_select(["fleet_id", *_COLUMNS], select(literal(fleet_id), *arrays))
    merged = {name: func.coalesce(new.excluded[name], _w[name]) for name in VARIABLES}
    db.execute(new.on_conflict_do_update(constraint=weather.primary_key, set_=merged))


READ = Stage("read", _read)
