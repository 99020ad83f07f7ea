"""Hold the mapped limits against the law: drop the impossible, add ceilings, and cap vehicles."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from odograph.arrays import Array, Bools, Floats, Floats32, Ints
from odograph.roads import ceilings
from odograph.roads.laws import Kind, laws, regions_at
from odograph.roads.limits import CEILING, LEGAL_DEFAULT, UNKNOWN, VARIABLE, Rule, SpeedLimits
from odograph.roads.surroundings import Samples
from odograph.roads.ways import ROAD_CLASSES, WayFlag, Ways
from odograph.units import KMH_PER_MPS, MPS_PER_UNIT

# Slower than this on a long way is a slip of the mapper's: 5 for 50, or a ramp's limit.
_SLOWEST_KMH = {"motorway": 35, "trunk": 25, "primary": 12, "secondary": 12}
_LONG_M = 300.0  # toll gates and border posts are shorter


def with_legal_limits(ways: Ways, hints: Array) -> Ways:
    """`hints` has the `tags.Hint`s of each way, whose limits are so far only those mapped."""
    nodes, limits = ways.nodes, ways.limits
    middle = nodes.offsets[:-1] + nodes.lengths // 2
    region = regions_at(nodes["lat"][middle], nodes["lon"][middle])
    samples = Samples.along(nodes)
    car_mps = np.where(limits.source == CEILING, np.nan, limits.limit_mps)[limits.profile, :, 0]
    unitless = _lacks_its_unit(car_mps, laws().in_mph[region])
    distrusted = unitless | _is_impossible(ways, car_mps, region, samples.way_lengths_m())
    mapped_mps = np.fmax(*np.where(distrusted, np.nan, car_mps).T)

    # Where every road is `unclassified` the map has no classes, and motorways are among them.
    classless = np.isnan(mapped_mps) & ways.of_class("unclassified").all()
    region[classless | ways.of_class("ferry")] = -1
    kind = ceilings.road_kinds(ways, hints, samples)
    ceiling_mps = ceilings.ceilings_mps(ways, hints, kind, region, mapped_mps, samples)
    as_mph_mps = np.where(unitless, car_mps * KMH_PER_MPS * MPS_PER_UNIT["mph"], 0).max(axis=1)
    ceiling_mps = np.maximum(ceiling_mps, as_mph_mps)

    # For a vehicle's own limit, a road is of the best kind that its build or its limit suggests.
    kind = np.maximum(kind, Kind.DIVIDED * ceilings.may_be_divided(ways, hints))
    for better in (Kind.DIVIDED, Kind.CITY_MOTORWAY):
        kind = np.maximum(kind, better * (mapped_mps > laws().highest_mps[region, better - 1]))
    return replace(ways, limits=_merged(limits, distrusted, ceiling_mps, region, kind))


def _lacks_its_unit(car_mps: Floats32, in_mph: Bools) -> Bools:
    """A bare `30` means km/h. But where most limits are in mph, its mapper left out the unit."""

    def is_round(unit: str) -> Bools:
        fives = np.where(np.isfinite(car_mps), car_mps, np.nan) / MPS_PER_UNIT[unit] / 5
        return (np.abs(fives - np.rint(fives)) < 1e-4) & in_mph[:, None]

    bare = is_round("kmh")
    return bare & (is_round("mph").sum() > bare.sum())


def _is_impossible(ways: Ways, car_mps: Floats32, region: Ints, length_m: Floats) -> Bools:
    """The limits that cannot be meant for their kind of road, by way and direction."""
    slowest_kmh = np.array([_SLOWEST_KMH.get(name, 0) for name in ROAD_CLASSES])[ways.road_class]
    through = ~ways.has(WayFlag.LINK | WayFlag.CLOSED | WayFlag.RESTRICTED)
    slowest_mps = slowest_kmh / KMH_PER_MPS * (through & (length_m > _LONG_M))
    housing = ways.of_class("residential", "living_street")
    fastest_mps = np.where(housing, laws().highest_mps[region, Kind.RURAL], np.inf)
    return (car_mps < slowest_mps[:, None]) | (car_mps > fastest_mps[:, None])


def _merged(
    mapped: SpeedLimits, distrusted: Bools, ceiling_mps: Floats32, region: Ints, kind: Ints
) -> SpeedLimits:
    """Limits with a profile for each combination of a mapped profile and what the law adds."""
    caps_mps, cap = np.unique(
        laws().vehicle_mps.reshape(-1, mapped.limit_mps.shape[2]), axis=0, return_inverse=True
    )
    cap = cap.reshape(-1, len(Kind))[region, kind]
    needed = (mapped.source == UNKNOWN).any(axis=(1, 2))[mapped.profile] | distrusted.any(axis=1)
    ceiling_mps = np.where(needed, ceiling_mps, np.nan)
    parts = mapped.profile, *distrusted.T, cap, np.unique(ceiling_mps, return_inverse=True)[1]
    key = np.ravel_multi_index(parts, [int(part.max()) + 1 for part in parts])
    _, way, profile = np.unique(key, return_index=True, return_inverse=True)

    before, cap_mps = mapped.profile[way], caps_mps[cap[way], None, :]
    limit_mps, source = mapped.limit_mps[before], mapped.source[before]
    # A limit that is mapped for the vehicle itself stands as it is.
    as_for_cars = (limit_mps == limit_mps[..., :1]) | np.isnan(limit_mps)
    unknown = (source == UNKNOWN) | (distrusted[way, :, None] & as_for_cars)
    inferred_mps = np.fmin(ceiling_mps[way, None, None], cap_mps)
    # Signals may show any limit, but none above the vehicle's own.
    signals = (source == VARIABLE) & np.isfinite(cap_mps)
    inferred = (unknown | signals) & np.isfinite(inferred_mps)
    limit_mps = np.select([inferred, unknown], [inferred_mps, np.nan], limit_mps)
    source = np.select([inferred, unknown], [CEILING, UNKNOWN], source)
    capped = as_for_cars & (limit_mps > cap_mps)
    limit_mps = np.where(capped, cap_mps, limit_mps)
    source = np.where(capped & (source != CEILING), LEGAL_DEFAULT, source)

    schedules = {
        number: schedule._replace(rules=_capped(schedule.rules, cap_mps[number, 0]))
        for number, earlier in enumerate(before.tolist())
        if (schedule := mapped.schedules.get(earlier))
    }
    return SpeedLimits(
        profile.astype(np.int32),
        np.concatenate([limit_mps, mapped.limit_mps[-1:]], dtype=np.float32),
        np.concatenate([source, mapped.source[-1:]], dtype=np.int8, casting="unsafe"),
        schedules,
    )


def _capped(rules: Sequence[Rule], cap_mps: Floats32) -> list[Rule]:
    return [r._replace(limit_mps=min(r.limit_mps, float(cap_mps[r.vehicle]))) for r in rules]
