"""What `odograph match` writes."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from app.services import shapes
from odograph.arrays import Array, offsets_of, ranges
from odograph.localtime import timestamps
from odograph.matching import Matched
from odograph.ragged import Ragged
from odograph.spreadsheet import csv_parts

_SLACK_M = 0.01  # lengths of edges are single precision


def summary(matched: Matched) -> str:
    share = np.count_nonzero(matched.fixes["way_id"] != -1) / max(matched.fixes.rows, 1)
    text = (
        f"{len(matched):,} trajectories, {matched.distance_m.sum() / 1000:,.1f} km. "
        f"{share:.1%} of {matched.fixes.rows:,} fixes are on a road."
    )
    if without := np.count_nonzero(matched.matched_share == 0):
        text += f"\nNo road was found for {without:,} of them. Does the extract cover them?"
    return text


def write(matched: Matched, table: str, out: Path) -> None:
    name = out.name.lower()
    if name.endswith("json"):
        features = {"routes": _route_features, "fixes": _fix_features, "edges": _edge_features}
        _write_geojson(*features[table](matched), out)
        return
    frame = {"routes": _routes, "fixes": _fixes, "edges": _edges}[table](matched)
    rows = pa.Table.from_pandas(frame, preserve_index=False)
    with gzip.open(out, "wb", 6) if name.endswith(".gz") else out.open("wb") as file:
        file.writelines(csv_parts(rows.schema, [rows]))


def _routes(matched: Matched) -> pd.DataFrame:
    return matched.routes().round({"lat": 7, "lon": 7})


def _fixes(matched: Matched) -> pd.DataFrame:
    from app.services.frames import fixes_of  # slow to load, and routes do without it

    return _keyed(matched, matched.fixes, fixes_of(matched))


def _edges(matched: Matched) -> pd.DataFrame:
    from app.services.frames import edges_of

    return _keyed(matched, matched.edges, edges_of(matched))


def _keyed(matched: Matched, rows: Ragged, frame: pd.DataFrame) -> pd.DataFrame:
    frame["flags"] = [" ".join(flags) for flags in frame["flags"]]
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


def _write_geojson(properties: pd.DataFrame, geometry: Array, out: Path) -> None:
    records = properties.to_json(orient="records", lines=True, date_format="iso").split("\n")
    features = (
        f'{{"type":"Feature","geometry":{shape or "null"},"properties":{record}}}'
        for shape, record in zip(shapely.to_geojson(geometry), records, strict=False)
    )
    body = ",\n".join(features)
    out.write_text(f'{{"type":"FeatureCollection","features":[\n{body}\n]}}\n', encoding="utf-8")
