"""Work out how columns give positions, and read them as WGS 84 degrees."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from odograph.arrays import Floats
from odograph.errors import InputError
from odograph.localtime import zone_at
from odograph.reading.options import ReadOptions
from odograph.reading.tables.sheets import Batch, Sheet
from odograph.reading.values.cells import (
    Cells,
    as_text,
    each_distinct,
    is_text,
    mostly,
    numbers_and_units,
    parse_numbers,
)
from odograph.reading.values.column_names import Column, meaning
from odograph.reading.values.unit_names import FACTORS, plain

ROLES = ("lat", "lon", "lat_side", "lon_side", "geometry", "lat_lon", "lon_lat")

_PART = r"\d+(?:[.,]\d+)?"
_SEXAGESIMAL = (
    rf"(?i)^(?P<lead>[-NSEW]?) ?(?P<degrees>{_PART})(?:[°º: ]+(?:(?P<minutes>{_PART})"
    rf"(?:['′’: ]+(?:(?P<seconds>{_PART})[\"″”' ]*)?)?)?)?(?P<side>[NSEW]?)$"
)
_PAIR = r"^(?P<first>[^;]+?) ?(?:; ?|, |/)(?P<second>[^;]+?)$"
_TIGHT_PAIR = r"^(?P<first>[^, ]+)[, ](?P<second>[^, ]+?)$"
_WKT, _WKB = r"(?i)^(SRID=\d+;)?POINT", r"^0[01][0-9A-Fa-f]{40}"
ONE_CELL = rf"{_WKT}|{_WKB}|^[(\[]?(geo:)?\W?[NSEW]? ?\d[^A-Za-z]*[NSEW]?[,;/ ] ?\W?[NSEW]? ?\d"
_LONGEST_POINT = 200  # characters of WKT or hexadecimal WKB


@dataclass(frozen=True)
class Positions:
    """How one sheet gives its positions."""

    columns: dict[str, Column]  # of `ROLES`
    scale: float = 1.0  # to divide by
    transformer: Any = None  # from another coordinate system
    minutes: bool = False  # whether 4706.5 is 47° 6.5′
    lon_first: bool = False  # in a cell that holds both

    @staticmethod
    def of(columns: dict[str, Column]) -> "Positions":
        return Positions({role: columns[role] for role in ROLES if role in columns})

    def given(self, batch: Batch) -> tuple[Floats, Floats]:
        """North and east, in the source's own terms."""
        cells = {role: batch.column(column.name) for role, column in self.columns.items()}
        if "lat" in cells and "lon" in cells:
            lat, lon = _degrees(cells["lat"]), _degrees(cells["lon"])
            return _on_side(lat, cells.get("lat_side")), _on_side(lon, cells.get("lon_side"))
        both = next(cells[role] for role in ("geometry", "lat_lon", "lon_lat") if role in cells)
        first, second = _points(both) if _is_geometry(both) else _pair(both)
        return (second, first) if self.lon_first else (first, second)

    def read(self, batch: Batch) -> tuple[Floats, Floats]:
        lat, lon = self.given(batch)
        if self.scale != 1:
            lat, lon = lat / self.scale, lon / self.scale
        if self.minutes:
            lat, lon = (
                whole + part / 0.6 for part, whole in (np.modf(lat / 100), np.modf(lon / 100))
            )
        if self.transformer:
            unset = (lat == 0) & (lon == 0)
            lon, lat = self.transformer.transform(lon.tolist(), lat.tolist())
            lat, lon = np.where(unset, 0.0, lat), np.where(unset, 0.0, lon)
        return lat, lon


def on_land(lat: float, lon: float) -> bool:
    """Or near it, and short of the polar ice."""
    return bool(-56 < lat < 72 and abs(lon) <= 180 and not zone_at(lat, lon).startswith("Etc/"))


def _on_side(degrees: Floats, sides: Cells | None) -> Floats:
    if sides is None:
        return degrees
    signs = each_distinct(as_text(sides), lambda s: -1 if s and s[0].upper() in "SW-" else 1)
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
    text = pc.replace_substring_regex(as_text(cells), r"^[(\[]|^geo:|[)\]]$", "")
    parts = pc.coalesce(pc.extract_regex(text, _PAIR), pc.extract_regex(text, _TIGHT_PAIR))
    return _degrees(pc.struct_field(parts, "first")), _degrees(pc.struct_field(parts, "second"))


def _is_geometry(cells: Cells) -> bool:
    return not is_text(cells) or mostly(cells.drop_null()[:200], f"{_WKT}|{_WKB}", 0.01)


def _points(cells: Cells) -> tuple[Floats, Floats]:
    """The two coordinates of WKT or WKB points, in their order."""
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
    return shapely.get_x(points), shapely.get_y(points)


def find_positions(
    batches: Iterable[Batch], columns: dict[str, Column], sheet: Sheet, options: ReadOptions
) -> Positions:
    """Settle the coordinates' system and scale from the first ones, or say what to pass."""
    positions = Positions.of(columns)
    role, first = next(iter(positions.columns.items()))
    if role != "lat":
        positions = replace(
            positions, lon_first=_lon_first(role, first.name, batches, sheet, options)
        )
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
    in_range = ((np.abs(lat) <= 90) & (np.abs(lon) <= 360)).any()
    mapped = options.columns.keys() & set(ROLES)
    if (in_range and (mapped or not _polar(np.median(lat), np.median(lon)))) or len(known) < 3:
        return positions
    where = f"{sheet.place(batch.rows[known[0]])}: latitude {lat[0]:.10g}, longitude {lon[0]:.10g}"
    if in_range or ((np.abs(lon) <= 90).all() and (np.abs(lat) <= 180).all()):
        other = "lon_lat" if not positions.lon_first else "lat_lon"
        mapping = f'"{other}": "{first.name}"'
        if role == "lat":
            mapping = f'"lat": "{columns["lon"].name}", "lon": "{first.name}"'
        raise InputError(
            "swapped_coordinates", f"{where} look swapped. Pass `columns`: {{{mapping}}}."
        )
    in_metres = re.fullmatch("[xy](coord)?|northing|geom.*", plain(first.name))
    if positions.scale == 1 and (not in_metres or "lat" in options.columns):
        return _rescaled(positions, lat, lon, where, sheet)
    raise _not_degrees(lat, lon, where)


def _polar(lat: float, lon: float) -> bool:
    """Whether a position is in Antarctica or the Arctic Ocean, and on land the other way round."""
    on_svalbard = 78 < lat < 79 and 11 < lon < 17
    return abs(lat) <= 90 and not (-60 < lat < 72 or on_svalbard) and on_land(lon, lat)


def _not_degrees(lat: Floats, lon: Floats, where: str) -> InputError:
    detail = f"{where} are not degrees. Pass `crs`, such as EPSG:32633, if they are projected"
    if _like_minutes(lat, lon):
        detail += ", or map them to lat and lon in `columns` if they are degrees and minutes"
    elif not (lat % 1).any():
        detail += ", or `degrees_scale`, such as 1000000, if they count parts of a degree"
    return InputError("crs_needed", f"{detail}.")


def _like_minutes(lat: Floats, lon: Floats) -> bool:
    both = np.abs([lat, lon])
    return bool(
        (np.median(both, axis=1) < [9_000, 18_000]).all() and (both % 100 < 60).mean() > 0.99
    )


def _lon_first(
    role: str, name: str, batches: Iterable[Batch], sheet: Sheet, options: ReadOptions
) -> bool:
    """As the user or the name says. Else it is first in geometry, and last in a pair."""
    if role != "geometry" and ("lat" in plain(name) or role in map(str, options.columns)):
        return role == "lon_lat"
    cells = next(iter(batches)).column(name)
    if role == "lon_lat":
        return True
    if _is_geometry(cells):
        if not (sheet.columns or sheet.crs or "geometry" in options.columns or options.crs):
            _check_order_of_points(cells[:100], name, sheet)
        return True
    sheet.note(f"{name!r} was read as latitude, then longitude; else map `lon_lat`.")
    return False


def _check_order_of_points(cells: Cells, name: str, sheet: Sheet) -> None:
    """People write POINT(latitude longitude) too, and the latitude is as a rule the larger."""
    if not (is_text(cells) and mostly(cells.drop_null(), _WKT)):
        return
    a, b = (np.median(axis[np.isfinite(axis)].tolist() or [0]) for axis in _points(cells))
    if not on_land(a, b):
        return
    points = f"{sheet.source} has points such as ({a:.4f} {b:.4f})"
    advice = (
        f'Pass `columns`: {{"lat_lon": "{name}"}} if the latitude comes first, or else '
        f'{{"lon_lat": "{name}"}}.'
    )
    if not on_land(b, a):
        detail = f"{points}, which lie at sea or on ice if read as longitude, then latitude."
        raise InputError("swapped_coordinates", f"{detail} {advice}")
    if abs(a) <= abs(b):
        return
    if getattr(meaning(name), "role", "") != "geometry" and mostly(cells, "(?i)^POINT"):
        raise InputError("ambiguous_columns", f"{points}, on land in either order. {advice}")
    sheet.note(f"{name!r} was read as longitude, then latitude; else map `lat_lon`.")


def _rescaled(
    positions: Positions, lat: Floats, lon: Floats, where: str, sheet: Sheet
) -> Positions:
    """Latitudes that are too large: degrees and minutes run together, or parts of a degree."""
    if _like_minutes(lat, lon):
        sheet.note("Coordinates were read as degrees and minutes: 4706.5 is 47° 6.5′.")
        return replace(positions, minutes=True)
    north, east = np.median(lat), np.median(lon)
    in_fit = positions.columns.get("lat") == Column("position_lat")  # which counts semicircles
    scales = [] if (lat % 1).any() else [2**31 / 180] if in_fit else [1e6, 1e7]
    scales = [s for s in scales if abs(north) <= 90 * s and abs(east) <= 180 * s]
    if len(scales) > 1:
        scales = [s for s in scales if on_land(north / s, east / s)]
    if not scales:
        raise _not_degrees(lat, lon, where)
    if len(scales) > 1:
        places = " or ".join(f"{s:.0f} (at {north / s:.2f}, {east / s:.2f})" for s in scales)
        raise InputError("crs_needed", f"{where} are not degrees. Pass `degrees_scale`: {places}.")
    sheet.note(f"Coordinates were divided by {scales[0]:,.0f}; else pass `degrees_scale`.")
    return replace(positions, scale=scales[0])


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
