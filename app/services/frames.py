"""Results as the tables that users see. It needs no database, so `odograph match` shares it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from odograph.events.limits import EVENT_LIMIT_SOURCES
from odograph.localtime import timestamps
from odograph.matching import Matched
from odograph.matching.words import flag_names
from odograph.ragged import Ragged
from odograph.roads.ways import ROAD_CLASSES
from odograph.units import KMH_PER_MPS


def fixes_of(trip: Matched) -> pd.DataFrame:
    raw, fixes = trip.trajectories.fixes, trip.fixes
    on_road = fixes["way_id"] >= 0
    columns = {
        "time": timestamps(raw["time_s"]),
        "lat": raw["lat"],
        "lon": raw["lon"],
        "speed_kmh": kmh(raw.optional("speed_mps")),
        "matched_lat": np.where(on_road, fixes["lat"].round(7), np.nan),
        "matched_lon": np.where(on_road, fixes["lon"].round(7), np.nan),
        "confidence": rounded(fixes["confidence"], 3),
        **{n: rounded(fixes[n], 1) for n in ("distance_m", "offset_m", "road_distance_m")},
    }
    return pd.DataFrame(columns | _road(fixes))


def edges_of(trip: Matched) -> pd.DataFrame:
    edges = trip.edges
    columns = {
        "entry": timestamps(edges["entry_s"]),
        "speed_kmh": kmh(edges["speed_mps"]),
        **{name: rounded(edges[name], 1) for name in ("distance_m", "length_m")},
    }
    return pd.DataFrame(columns | _road(edges))


def kmh(speed_mps: Any) -> Any:
    """Rounded for a reply. An infinite limit has no number."""
    speed_mps = np.asarray(speed_mps, np.float64)
    return np.where(np.isfinite(speed_mps), np.round(speed_mps * KMH_PER_MPS, 1), np.nan)


def rounded(values: Any, digits: int) -> Any:
    """In double precision, since a rounded float32 still prints with a tail of digits."""
    return np.asarray(values, np.float64).round(digits) + 0.0  # -0.0 becomes 0.0


def records(columns: pd.DataFrame | Mapping[str, Any]) -> list[dict[str, Any]]:
    """Rows of Python's own values, with None for what is missing."""
    listed = {name: cells(column) for name, column in columns.items()}
    return [dict(zip(listed, row, strict=True)) for row in zip(*listed.values(), strict=True)]


def cells(column: Any) -> list[Any]:
    """An array of NumPy's or pandas' as Python's own values, with None for what is missing."""
    column = getattr(column, "array", column)
    values = (column.to_pydatetime() if column.dtype.kind == "M" else column).tolist()
    for row in np.flatnonzero(pd.isna(column)).tolist():
        values[row] = None
    return values


def _road(rows: Ragged) -> dict[str, Any]:
    flags = list(map(flag_names, rows["flags"].tolist()))
    return {
        "way_id": pd.arrays.IntegerArray(rows["way_id"].copy(), rows["way_id"] == -1),
        "road_class": pd.Categorical.from_codes(rows["road_class"], ROAD_CLASSES),
        "speed_limit_kmh": kmh(rows["limit_mps"]),
        "speed_limit_source": pd.Categorical.from_codes(rows["limit_source"], EVENT_LIMIT_SOURCES),
        "flags": pd.Series(flags, dtype=object),
    }
