"""What `odograph match` writes, a part of the trajectories at a time."""

import gzip
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from app.services.frames import edges_of, fixes_of
from app.services.geojson import feature_collection
from odograph.arrays import Array
from odograph.matching import Matched
from odograph.ragged import Ragged
from odograph.spreadsheet import csv_parts
from odograph.trajectories import KEYS

_GZIP_LEVEL = 3  # twice as quick as the usual 6


@dataclass
class Totals:
    trajectories: int = 0
    off_the_map: int = 0  # trajectories with no fix on a road
    fixes: int = 0
    fixes_on_road: int = 0
    distance_m: float = 0.0

    def add(self, matched: Matched) -> None:
        self.trajectories += len(matched)
        self.off_the_map += int(np.count_nonzero(matched.matched_share == 0))
        self.fixes += matched.fixes.rows
        self.fixes_on_road += int(np.count_nonzero(matched.fixes["way_id"] != -1))
        self.distance_m += matched.distance_m.sum()

    def summary(self) -> str:
        if not self.trajectories:
            return "No trajectories: no vehicle went anywhere."
        lines = [
            f"{self.trajectories:,} trajectories, {self.distance_m / 1000:,.1f} km. "
            f"{self.fixes_on_road / self.fixes:.1%} of {self.fixes:,} fixes are on a road."
        ]
        if count := self.off_the_map:
            lines.append(f"No road was found for {count:,} of them. Does the extract cover them?")
        return "\n".join(lines)


def write(parts: Iterable[Matched], table: str, out: Path) -> Totals:
    """Write one table of all the parts, in the format that the file's name asks for."""
    totals, name = Totals(), out.name.lower()

    def numbered() -> Iterator[tuple[int, Matched]]:
        for matched in parts:
            yield totals.trajectories, matched
            totals.add(matched)

    if name.endswith("json"):
        pieces = feature_collection(_features(numbered(), table))
    else:
        pieces = _csv(numbered(), table)
    with gzip.open(out, "wb", _GZIP_LEVEL) if name.endswith(".gz") else out.open("wb") as file:
        file.writelines(pieces)
    return totals


def _csv(parts: Iterable[tuple[int, Matched]], table: str) -> Iterator[bytes]:
    frame_of = {"routes": _routes, "fixes": _fixes, "edges": _edges}[table]
    frames = (_numbered_from(first, frame_of(matched)) for first, matched in parts)
    tables = (pa.Table.from_pandas(frame, preserve_index=False) for frame in frames)
    head = next(tables)
    return csv_parts(head.schema, chain([head], tables))


def _features(parts: Iterable[tuple[int, Matched]], table: str) -> Iterator[tuple[str, str]]:
    features_of = {"routes": _route_features, "fixes": _fix_features, "edges": _edge_features}
    for first, matched in parts:
        frame, geometry = features_of[table](matched)
        geometry = shapely.transform(geometry, lambda points: points.round(7))
        text = _numbered_from(first, frame).to_json(orient="records", lines=True, date_format="iso")
        for shape, record in zip(shapely.to_geojson(geometry), text.split("\n"), strict=False):
            yield shape or "null", record


def _numbered_from(first: int, frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(trajectory=frame["trajectory"] + first)


def _routes(matched: Matched) -> pd.DataFrame:
    return matched.routes().round({"lat": 7, "lon": 7})


def _fixes(matched: Matched) -> pd.DataFrame:
    return _keyed(matched, matched.fixes, fixes_of(matched))


def _edges(matched: Matched) -> pd.DataFrame:
    return _keyed(matched, matched.edges, edges_of(matched))


def _keyed(matched: Matched, rows: Ragged, frame: pd.DataFrame) -> pd.DataFrame:
    frame["flags"] = pd.array(list(map(" ".join, frame["flags"].tolist())), "str")
    return matched.trajectories.keyed(rows.group, dict(frame.items()))


def _route_features(matched: Matched) -> tuple[pd.DataFrame, Array]:
    """One for each trip, with its matched parts; no geometry if it has none."""
    frame = matched.trip_frame().round({"distance_m": 1})
    shown = ["trajectory", *KEYS, "start", "end", "distance_m", "matched_share"]
    return frame[shown], matched.route_lines()


def _fix_features(matched: Matched) -> tuple[pd.DataFrame, Array]:
    return _fixes(matched), shapely.points(matched.fixes["lon"], matched.fixes["lat"])


def _edge_features(matched: Matched) -> tuple[pd.DataFrame, Array]:
    return _edges(matched), matched.edge_lines()
