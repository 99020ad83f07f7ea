"""Work out how columns give positions, and read them as WGS 84 degrees."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from odograph.arrays import Floats
from odograph.errors import InputError
from odograph.reading.options import ReadOptions
from odograph.reading.roles.names import Column
from odograph.reading.tables.sheets import Batch, Sheet
from odograph.reading.values.cells import (
    Cells,
    as_text,
    each_distinct,
    numbers_and_units,
    parse_numbers,
)
from odograph.reading.values.unit_names import FACTORS, plain

ROLES = ("lat", "lon", "lat_side", "lon_side", "geometry", "lat_lon", "lon_lat")

_PART = r"\d+(?:[.,]\d+)?"
_SEXAGESIMAL = (
    rf"(?i)^(?P<lead>[-NSEW]?) ?(?P<degrees>{_PART})(?:[°º: ]+(?:(?P<minutes>{_PART})"
    rf"(?:['′’: ]+(?:(?P<seconds>{_PART})[\"″”' ]*)?)?)?)?(?P<side>[NSEW]?)$"
)
_PAIR = r"^\(?(?P<first>[^;]+?) ?(?:; ?|, |/)(?P<second>[^;]+?)\)?$"
_TIGHT_PAIR = r"^\(?(?P<first>[^, ]+)[, ](?P<second>[^, ]+?)\)?$"
_LONGEST_POINT = 200  # characters of WKT or hexadecimal WKB


@dataclass(frozen=True)
class Positions:
    """How one sheet gives its positions."""

    columns: dict[str, Column]  # of `ROLES`
    scale: float = 1.0  # to divide by
    transformer: Any = None  # from another coordinate system

    def given(self, batch: Batch) -> tuple[Floats, Floats]:
        """North and east, in the source's own terms."""
        cells = {role: batch.column(column.name) for role, column in self.columns.items()}
        if "geometry" in cells:
            return _points(cells["geometry"])
        if "lat_lon" in cells:
            return _pair(cells["lat_lon"])
        if "lon_lat" in cells:
            return _pair(cells["lon_lat"])[::-1]
        lat, lon = _degrees(cells["lat"]), _degrees(cells["lon"])
        if "lat_side" in cells and "lon_side" in cells:
            return _on_side(lat, cells["lat_side"]), _on_side(lon, cells["lon_side"])
        return lat, lon

    def read(self, batch: Batch) -> tuple[Floats, Floats]:
        lat, lon = self.given(batch)
        if self.scale != 1:
            lat, lon = lat / self.scale, lon / self.scale
        if self.transformer:
            unset = (lat == 0) & (lon == 0)
            lon, lat = self.transformer.transform(lon.tolist(), lat.tolist())
            lat, lon = np.where(unset, 0.0, lat), np.where(unset, 0.0, lon)
        return lat, lon


def _on_side(degrees: Floats, sides: Cells) -> Floats:
    signs = each_distinct(as_text(sides), lambda s: -1 if s and s.upper() in "SW-" else 1)
    return np.where(signs < 0, -np.abs(degrees), degrees)


def _degrees(cells: Cells) -> Floats:
    """Decimal degrees, or degrees, minutes and seconds, with a sign or a hemisphere."""
    degrees, units = numbers_and_units(cells)
    if units is None:
        return degrees
    parts = pc.extract_regex(as_text(cells), _SEXAGESIMAL)
    lead, whole, minutes, seconds, side = (pc.struct_field(parts, [i]) for i in range(5))
    fraction = np.nan_to_num(parse_numbers(minutes)) / 60
    fraction += np.nan_to_num(parse_numbers(seconds)) / 3600
    spelled = np.where(fraction < 1, parse_numbers(whole) + fraction, np.nan)
    spelled = _on_side(_on_side(spelled, lead), side)
    bare = np.asarray(pc.is_in(units, pa.array(["", "°", "deg"])))
    return np.where(np.isnan(spelled) & bare, degrees, spelled)


def _pair(cells: Cells) -> tuple[Floats, Floats]:
    text = as_text(cells)
    parts = pc.coalesce(pc.extract_regex(text, _PAIR), pc.extract_regex(text, _TIGHT_PAIR))
    return _degrees(pc.struct_field(parts, "first")), _degrees(pc.struct_field(parts, "second"))


def _points(cells: Cells) -> tuple[Floats, Floats]:
    import shapely

    if pa.types.is_binary(cells.type) or pa.types.is_large_binary(cells.type):
        parse = shapely.from_wkb
    else:
        cells = pc.replace_substring_regex(as_text(cells), r"^SRID=\d+;", "")
        is_wkt = pc.any(pc.starts_with(cells, "POINT", ignore_case=True)).as_py()
        parse = shapely.from_wkt if is_wkt else shapely.from_wkb
    cells = pc.if_else(pc.less(pc.binary_length(cells), _LONGEST_POINT), cells, None)
    with np.errstate(invalid="ignore", over="ignore"):
        points = parse(np.asarray(cells, object), on_invalid="ignore")
    points[shapely.is_empty(points)] = None
    return shapely.get_y(points), shapely.get_x(points)


def find_positions(
    batches: Iterable[Batch], columns: dict[str, Column], sheet: Sheet, options: ReadOptions
) -> Positions:
    """Settle the coordinates' system and scale from the first ones, or say what to pass."""
    positions = Positions({role: columns[role] for role in ROLES if role in columns})
    first = next(iter(positions.columns.values()))
    stated_scale = round(1 / FACTORS.get(plain(first.unit), 1.0), 9)
    positions = replace(positions, scale=options.degrees_scale or stated_scale)
    if crs := options.crs or sheet.crs:
        return replace(positions, transformer=_transformer(crs, sheet))
    for batch in batches:
        lat, lon = positions.read(batch)
        known = np.flatnonzero(np.isfinite(lat) & np.isfinite(lon) & ((lat != 0) | (lon != 0)))
        if len(known):
            break
    else:
        return positions
    lat, lon = lat[known], lon[known]
    if "lat_lon" in columns and "lat" not in plain(first.name):
        sheet.note(f"{first.name!r} was read as latitude, then longitude; else map `lon_lat`.")
    on_earth = (np.abs(lat) <= 90) & (np.abs(lon) <= 360)
    if on_earth.any() or len(known) < 3:
        return positions
    where = f"{sheet.place(batch.rows[known[0]])}: latitude {lat[0]:.10g}, longitude {lon[0]:.10g}"
    if (np.abs(lon) <= 90).all() and (np.abs(lat) <= 180).all():
        raise InputError("swapped_coordinates", f"{where} look swapped. Map them with `columns`.")
    north, east = np.median(np.abs(lat)), np.median(np.abs(lon))
    whole = not (lat % 1).any() and not (lon % 1).any()
    only_e7 = (north > 9e7 or east > 1.8e8) and north <= 9e8 and east <= 1.8e9
    if whole and only_e7 and first.name != "position_lat":  # which FIT files give in semicircles
        sheet.note("Coordinates were read as degrees × 10⁷. Pass `degrees_scale` if they are not.")
        return replace(positions, scale=1e7)
    raise InputError(
        "crs_needed",
        f"{where} are not degrees. Pass `crs` (such as EPSG:32633) for projected coordinates, "
        "or `degrees_scale` (such as 1000000) for scaled ones.",
    )


def _transformer(crs: str, sheet: Sheet) -> Any:
    import pyproj

    try:
        system = pyproj.CRS.from_user_input(crs)
        if system.equals("EPSG:4326", ignore_axis_order=True):
            return None
        transformer = pyproj.Transformer.from_crs(system, "EPSG:4326", always_xy=True)
    except (pyproj.exceptions.ProjError, ValueError, TypeError) as error:
        detail = f"{sheet.source}: {str(crs)[:60]!r} is no known coordinate system. Pass `crs`."
        raise InputError("crs_needed", detail) from error
    sheet.note(f"Positions were converted from {system.name}.")
    return transformer
