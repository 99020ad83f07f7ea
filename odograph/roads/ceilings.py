"""The highest limit that each way could plausibly have, from the law and the map around it.

Each doubt raises a ceiling, since a lawful driver must never be found above it.

Mapped neighbours never lower it past the town's legal default: mappers tag the streets that differ
from that, so the one without a tag may well be the one without a sign.
"""

import numpy as np
from scipy.sparse import coo_array, csgraph

from odograph.arrays import Array, Bools, Floats, Floats32, Ints
from odograph.roads.laws import Kind, laws
from odograph.roads.surroundings import Samples, Squares, end_to_end, side_streets
from odograph.roads.tags import Hint
from odograph.roads.ways import ROAD_CLASSES, WayFlag, Ways

# Kilometres of street per km², around every point of a way, for it to count as built up. Within
# 300 m a lone road gives about 1.5, and the middle of a city 15 to 20.
AMONG_HOUSES = 3.0
EDGE_OF_TOWN = (4.5, 6.0, 7.5)  # for a minor road, a main or wide one, and one that is both
THICK_OF_TOWN = (6.5, 11.0, 16.0)
IN_A_CITY = 8.0  # within 1.75 km of a motorway
LIT_STREET = 2.0  # lamps or a pavement count as this many more
WELL_MAPPED = 0.5  # km of through road with a limit per km², within about a kilometre

# A village has few streets, but they leave its through road at least this often.
VILLAGE_M, OUTSKIRTS_M = 300.0, 500.0

SHORT_GAP_M = 300.0  # a limit does not rise and fall again within this
NEAR_GAP_M = 1000.0  # a limit may hold on for this far past where it is mapped


def road_kinds(ways: Ways, hints: Array, samples: Samples) -> Ints:
    """The fastest `Kind` of road that each way could be."""
    streets = ways.of_class("primary", "living_street")
    near = Squares(samples, cell_m=100, reach=3).least_density(streets)
    near += LIT_STREET * (hints & Hint.BUILT_UP > 0)
    # A road through a park or past the docks has few streets beside it, but is still in the city.
    wider = np.maximum(near, Squares(samples, cell_m=500, reach=1).least_density(streets))
    main, divided = ways.of_class("motorway", "secondary"), may_be_divided(ways, hints)
    wide = (hints & Hint.WIDE > 0) | (divided & ways.of_class("primary"))
    rank = main.astype(int) + wide
    fast = ways.of_class("trunk") | (hints & Hint.FAST > 0)
    motorway, residential = ways.of_class("motorway"), ways.of_class("residential")
    street = ways.of_class("living_street") | (residential & (wider >= AMONG_HOUSES))
    turnings, apart_m = side_streets(ways.nodes, street)
    apart_m[turnings < 2] = np.inf
    open_road = fast | ((wider < np.take(EDGE_OF_TOWN, rank)) & (apart_m > OUTSKIRTS_M))
    thick = (near >= np.take(THICK_OF_TOWN, rank)) & ~ways.has(WayFlag.TUNNEL)
    in_city = Squares(samples, cell_m=500, reach=3).least_density(streets) >= IN_A_CITY
    cases = {
        Kind.CITY_MOTORWAY: motorway & in_city,
        Kind.MOTORWAY: motorway,
        # A pedestrian street has this class too, but buses may use it at a street's limit.
        Kind.HOME_ZONE: ways.of_class("living_street")
        & ~ways.has(WayFlag.CLOSED | WayFlag.RESTRICTED),
        Kind.STREET: street,
        Kind.LANE: residential,
        Kind.DIVIDED: open_road & divided & (main | fast),
        Kind.RURAL: open_road & main,
        Kind.MINOR: open_road,
        Kind.LOCAL: thick & (rank == 0),
        Kind.TOWN: thick | ((apart_m <= VILLAGE_M) & ~wide),
    }
    return np.select(list(cases.values()), list(cases), Kind.ARTERIAL)


def may_be_divided(ways: Ways, hints: Array) -> Bools:
    """One-way roads, as each half of a divided road is mapped, and others built for speed."""
    one_way = ways.is_one_way() & ~ways.has(WayFlag.ROUNDABOUT)
    return one_way | (hints & (Hint.FAST | Hint.WIDE) > 0)


def ceilings_mps(
    ways: Ways, hints: Array, kind: Ints, region: Ints, mapped_mps: Floats32, samples: Samples
) -> Floats32:
    """A car's ceiling on each way, or NaN. `mapped_mps` is its highest mapped limit, or NaN."""
    by_law_mps = laws().highest_mps
    ceiling_mps = by_law_mps[region, kind].astype(float)
    local_mps = np.maximum(_local_top_mps(ways, mapped_mps, samples), by_law_mps[region, Kind.TOWN])
    # A ring road may be the one fast road of its district, so the others say nothing of it.
    ring_road = ways.of_class("primary") & may_be_divided(ways, hints)
    np.minimum(ceiling_mps, local_mps, out=ceiling_mps, where=(kind == Kind.ARTERIAL) & ~ring_road)
    # A town's through roads are alike, and so are all motorways.
    group = kind + np.isin(kind, (Kind.LOCAL, Kind.CITY_MOTORWAY))
    alike = Squares(samples, cell_m=500, reach=1, layer=group * len(ROAD_CLASSES) + ways.road_class)
    ceiling_mps = np.maximum(ceiling_mps, alike.highest(mapped_mps))

    continued_mps, bridged = _continuations(ways, mapped_mps, samples.way_lengths_m())
    ceiling_mps[bridged] = by_law_mps[region[bridged], Kind.STREET]
    ceiling_mps = np.maximum(ceiling_mps, continued_mps)
    return np.where(np.isfinite(ceiling_mps), ceiling_mps, np.nan).astype(np.float32)


def _local_top_mps(ways: Ways, mapped_mps: Floats32, samples: Samples) -> Floats:
    """The highest limit of the through roads nearby. Infinite if too few of them have one."""
    squares = Squares(samples, cell_m=500, reach=2)
    known = ways.of_class("primary", "unclassified") & (mapped_mps > 0)
    highest_mps = squares.highest(np.where(known, mapped_mps, 0))
    return np.where(squares.least_density(known) >= WELL_MAPPED, highest_mps, np.inf)


def _continuations(ways: Ways, mapped_mps: Floats32, length_m: Floats) -> tuple[Floats, Bools]:
    """Carry a road's mapped limits into its gaps, which are the runs of its ways that have none.

    Gives the highest limit that may hold on into each way, or 0. Also says which ways lie in a
    short gap of a named road that has a mapped limit at every end.
    """
    one, other, at_last = end_to_end(ways.nodes)
    name, unmapped = ways.name_numbers(), np.isnan(mapped_mps)
    same_class = ways.road_class[one] == ways.road_class[other]
    same_road = (name[one] == name[other]) & (same_class | (name[one] >= 0))
    inner = same_road & unmapped[one] & unmapped[other]
    joins = coo_array((np.ones(inner.sum()), (one[inner], other[inner])), shape=(len(ways),) * 2)
    gaps, gap = csgraph.connected_components(joins, directed=False)
    gap_m = np.bincount(gap, length_m)[gap]

    # A through road may change its name, and a ramp may keep the limit of either road.
    renamed = same_class & ways.of_class("motorway", "unclassified")[one]
    border = (same_road | renamed | ways.has(WayFlag.LINK)[one]) & unmapped[one] & ~unmapped[other]
    beside_mps, of_gap_mps = np.zeros(len(ways)), np.zeros(gaps)
    np.maximum.at(beside_mps, one[border], mapped_mps[other[border]])
    np.maximum.at(of_gap_mps, gap, beside_mps)
    continued_mps = np.where(gap_m <= NEAR_GAP_M, of_gap_mps[gap], beside_mps)

    goes_on = np.zeros((len(ways), 2), bool)
    goes_on[one[same_road], at_last[same_road].astype(int)] = True
    enclosed = np.bincount(gap, ~goes_on.all(axis=1))[gap] == 0
    return continued_mps, enclosed & (gap_m <= SHORT_GAP_M) & (name >= 0) & (continued_mps > 0)
