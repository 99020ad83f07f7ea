"""Read OpenStreetMap's speed-limit tags."""

import csv
import math
import re
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from odograph.arrays import Array, Floats
from odograph.errors import InputError, existing_file
from odograph.fixes import VEHICLE_TYPES
from odograph.localtime import zone_at
from odograph.roads.conditions import clauses, periods
from odograph.roads.limits import LIMIT_SOURCES, Rule, Schedule, SpeedLimits
from odograph.units import KMH_PER_MPS, MPS_PER_UNIT

Tags = Mapping[str, str]
ImplicitLimits = Mapping[str, str] | str | PathLike[str] | None

CODE_KEYS = ("maxspeed:type", "source:maxspeed", "zone:maxspeed", "zone:traffic")
_FASTEST_MPS = 250 / KMH_PER_MPS  # above any posted limit, so a larger number is a slip
_MPS = dict.fromkeys(("", "km/h", "kmh", "kph"), MPS_PER_UNIT["kmh"])
_MPS |= {unit: MPS_PER_UNIT[unit] for unit in ("mph", "knots")}
_NUMBER = re.compile(rf"(\d+(?:\.\d+)?)\s*({'|'.join(_MPS)})")
_ZONE = re.compile(r"([a-z]{2})(?:-[a-z0-9]+)?:(?:zone:?)?(\d+)")
# Mappers give these to all the roads of an area, but the law exempts motorways.
_NOT_FOR_MOTORWAYS = re.compile(":(urban|rural|living_street|nsl_single|nsl_restricted)$")
_MPH_COUNTRIES = ("gb", "us", "im", "je", "gg", "lr")
_MODES = {
    "car": "motorcar",
    "van": "goods",
    "truck": "hgv",
    "bus": "bus",
    "motorcycle": "motorcycle",
}
LIMIT_KEYS = tuple(
    f"maxspeed{mode}{lanes}{direction}{conditional}"
    for mode in ("", *(f":{name}" for name in _MODES.values()))
    for direction in ("", ":forward", ":backward")
    for lanes, conditional in (("", ""), (":lanes", ""), ("", ":conditional"))
)


class Limit(NamedTuple):
    mps: float
    source: str  # one of LIMIT_SOURCES


UNKNOWN = Limit(math.nan, "unknown")
_WORDS = {
    "none": Limit(math.inf, "posted"),
    "walk": Limit(math.nan, "walking_pace"),
    "signals": Limit(math.nan, "variable"),
    "variable": Limit(math.nan, "variable"),
}


def implicit_limits(extra: ImplicitLimits = None) -> dict[str, Limit]:
    """The built-in table of codes, with the operator's (a mapping or a CSV file) laid over it."""
    table = {}
    for codes in (Path(__file__).with_name("implicit_limits.csv"), extra or {}):
        for code, text in (codes if isinstance(codes, Mapping) else _read_codes(codes)).items():
            limit = parse_value(str(text), {})
            if limit.source == "unknown":
                detail = f"Give the limit of {code} as 50, 30 mph, none or walk, not {text!r}."
                raise InputError("bad_implicit_limit", detail)
            # Where the law picks one of several limits by the road's build, this is a ceiling.
            source = "inferred" if limit.source == "highest_of_several" else "legal_default"
            table[_plain_code(code)] = limit if math.isnan(limit.mps) else Limit(limit.mps, source)
    return table


def _read_codes(path: str | PathLike[str]) -> dict[str, str]:
    # Codes and limits are ASCII. Any other column, such as a note, may be in any encoding.
    with existing_file(path).open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = csv.DictReader(file, restval="")
        if not {"code", "maxspeed"} <= set(rows.fieldnames or ()):
            raise InputError("bad_implicit_limit", f"{path} needs the header line code,maxspeed.")
        return {row["code"]: row["maxspeed"] for row in rows}


def _plain_code(code: str) -> str:
    return re.sub("^uk:", "gb:", code.strip().lower())


def parse_value(text: str, implicit: Mapping[str, Limit]) -> Limit:
    """One tag's value. Of several, the highest counts: the lane is not known."""
    parts = {_plain_code(part) for part in re.split("[|;]", text)} - {""}
    limits = {_parse_one(part, implicit) for part in parts}
    if len(limits) == 1:
        return limits.pop()
    numbers = [limit.mps for limit in limits if limit.source != "walking_pace"]
    if not numbers or any(map(math.isnan, numbers)):
        return UNKNOWN
    return Limit(max(numbers), "highest_of_several")


def _parse_one(text: str, implicit: Mapping[str, Limit]) -> Limit:
    if known := _WORDS.get(text) or implicit.get(text):
        return known
    if number := _NUMBER.fullmatch(text):
        limit = Limit(float(number[1]) * _MPS[number[2]], "posted")
    elif zone := _ZONE.fullmatch(text):
        limit = Limit(float(zone[2]) * _MPS["mph" if zone[1] in _MPH_COUNTRIES else ""], "posted")
    else:
        return UNKNOWN
    return limit if 0 < limit.mps <= _FASTEST_MPS else UNKNOWN


def _limit_for(
    tags: Tags, backward: int, vehicle: int, implicit: Mapping[str, Limit]
) -> tuple[Limit, list[Rule]]:
    """The plain limit, from the most specific key that gives one, and the conditional ones."""
    vehicle_type = VEHICLE_TYPES[vehicle]
    keys = [
        f"maxspeed{mode}{direction}"
        for mode in ("", f":{_MODES[vehicle_type]}")
        for direction in ("", ":backward" if backward else ":forward")
    ]
    codes = [parse_value(tags[key], implicit) for key in CODE_KEYS if ":" in tags.get(key, "")]
    default = next((code for code in codes if code.source != "unknown"), UNKNOWN)
    plain, rank = default, 0
    for index, key in enumerate(keys):
        lanes = re.sub(r"(:forward|:backward)?$", r":lanes\1", key, count=1)
        if text := tags.get(key) or tags.get(lanes):
            plain, rank = parse_value(text, implicit), index
    if plain.mps == default.mps and default.source != "inferred":
        plain = default
    rules = []
    for index, key in enumerate(keys):
        for text, condition in clauses(tags.get(f"{key}:conditional", "")):
            mps = parse_value(text, implicit).mps
            # A rule for all traffic binds a truck with a limit of its own only if it is stricter.
            if index >= rank or mps < plain.mps:
                rules += [
                    Rule(backward, vehicle, mps, period.certain, period.months, period.week_minutes)
                    for period in periods(condition, vehicle_type)
                ]
    return plain, rules


def speed_limits(
    tag_sets: Sequence[Tags], tag_set: Array, lat: Floats, lon: Floats, extra: ImplicitLimits
) -> SpeedLimits:
    """The limits of ways that lie at these positions and carry `tag_sets[tag_set]`."""
    implicit = implicit_limits(extra)
    numbers: dict[tuple[tuple[str, str], ...], int] = {}
    profile_of_set = [numbers.setdefault(_limit_tags(tags), len(numbers)) for tags in tag_sets]
    profile = np.array(profile_of_set, np.int32)[tag_set]
    limits, rules = [], []
    for pairs in numbers:
        cells = [
            _limit_for(dict(pairs), backward, vehicle, implicit)
            for backward in (0, 1)
            for vehicle in range(len(VEHICLE_TYPES))
        ]
        limits.append([plain for plain, _ in cells])
        rules.append([rule for _, own in cells for rule in own])

    # Conditional limits follow the local clock, so their profiles are told apart by time zone.
    zoned: dict[tuple[int, str], int] = {}
    for way in np.flatnonzero(np.array(list(map(bool, rules)))[profile]):
        key = (int(profile[way]), zone_at(lat[way], lon[way]))
        profile[way] = zoned.setdefault(key, len(limits) + len(zoned))
    limits += [limits[number] for number, _ in zoned] + [[UNKNOWN] * 2 * len(VEHICLE_TYPES)]
    shape = (len(limits), 2, len(VEHICLE_TYPES))
    sources = [LIMIT_SOURCES.index(limit.source) for row in limits for limit in row]
    return SpeedLimits(
        profile,
        np.array([limit.mps for row in limits for limit in row], np.float32).reshape(shape),
        np.array(sources, np.int8).reshape(shape),
        {number: Schedule(zone, rules[plain]) for (plain, zone), number in zoned.items()},
    )


def _limit_tags(tags: Tags) -> tuple[tuple[str, str], ...]:
    """The tags that bear on limits, as a key for the ways that share them."""
    return tuple(
        (key, value)
        for key, value in sorted(tags.items())
        if key in LIMIT_KEYS or (key in CODE_KEYS and ":" in value)
        if not (tags.get("highway") == "motorway" and _NOT_FOR_MOTORWAYS.search(value))
    )
