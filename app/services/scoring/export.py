"""A period's scorecards as a file that says which period it is of."""

from datetime import datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow as pa

from app.services.scoring.periods import Period
from app.services.scoring.scorecards import rounded
from odograph.units import KMH_PER_MPS, MPS_PER_UNIT

DistanceUnit = Literal["km", "mi"]
_KM_PER_MILE = MPS_PER_UNIT["mph"] * KMH_PER_MPS


def scorecard_table(
    ranking: pd.DataFrame, period: Period, zone: ZoneInfo, unit: DistanceUnit
) -> pa.Table:
    """The ranking, with the columns `from` and `to`. They are empty where the period is open."""
    if unit == "mi":
        ranking = ranking.assign(distance_km=ranking["distance_km"] / _KM_PER_MILE)
        ranking = ranking.rename(columns={"distance_km": "distance_mi"})
    since, until = (at and at.isoformat() for at in _local(period, zone))
    shown = pd.DataFrame(rounded(ranking)).assign(**{"from": since, "to": until})
    text = dict.fromkeys(("driver_id", "reason", "trend", "from", "to"), "str")
    return pa.Table.from_pandas(shown.astype(text), preserve_index=False)


def file_name(period: Period, zone: ZoneInfo) -> str:
    """With the period's first and last days, as in scorecards_from_2024-05-01_to_2024-05-31.csv."""
    since, until = _local(period, zone)
    first = f"_from_{since:%Y-%m-%d}" if since else ""
    last = f"_to_{until - timedelta.resolution:%Y-%m-%d}" if until else ""
    return f"scorecards{first}{last}.csv"


def _local(period: Period, zone: ZoneInfo) -> list[datetime | None]:
    return [given and at.astimezone(zone) for given, at in zip(period, period.bounds, strict=True)]
