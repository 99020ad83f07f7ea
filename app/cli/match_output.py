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

from app.services import shapes
from app.services.frames import edges_of, fixes_of
from app.services.geojson import feature_collection
from odograph.arrays import Array, offsets_of, ranges
from odograph.localtime import timestamps
from odograph.matching import Matched
from odograph.ragged import Ragged
from odograph.spreadsheet import csv_parts

_GZIP_LEVEL = 3  # twice as quick as the usual 6
_SLACK_M = 0.01  # lengths of edges are single precision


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
    points, geometry = _routes(matched), np.full(len(matched), None)
    if len(points):
        sizes = points.groupby(["trajectory", "part"]).size()
        parts = Ragged(
            offsets_of(sizes.to_numpy()), {name: points[name] for name in ("lat", "lon")}
        )
        lines, part = shapely.get_parts(shapes.lines(parts), return_index=True)
        shapely.multilinestrings(lines, indices=sizes.index.get_level_values(0)[part], out=geometry)
    raw = matched.trajectories.fixes
    properties = {
        "start": timestamps(raw.first("time_s")),
        "end": timestamps(raw.last("time_s")),
        "distance_m": matched.distance_m.round(1),
        "matched_share": matched.matched_share,
    }
    return matched.trajectories.keyed(np.arange(len(matched)), properties), geometry


def _fix_features(matched: Matched) -> tuple[pd.DataFrame, Array]:
    lon, lat = (matched.fixes[name].round(7) for name in ("lon", "lat"))
    return _fixes(matched), shapely.points(lon, lat)


def _edge_features(matched: Matched) -> tuple[pd.DataFrame, Array]:
    path, edges = matched.path, matched.edges
    if not edges.rows:
        return _edges(matched), np.full(0, None)
    # Laid end to end, the trips' paths can be searched at once.
    trip_start_m = np.append(0, np.cumsum(path.last("distance_m") + 1))
    along_m = path["distance_m"] + trip_start_m[path.group]
    entry_m = edges["distance_m"] + trip_start_m[edges.group]
    first = along_m.searchsorted(entry_m + _SLACK_M, "right") - 1
    last = np.maximum(along_m.searchsorted(entry_m + edges["length_m"] - _SLACK_M), first)
    rows = ranges(first, last + 1 - first)
    points = {name: path[name][rows].round(7) for name in ("lat", "lon")}
    return _edges(matched), shapes.lines(Ragged(offsets_of(last + 1 - first), points))
