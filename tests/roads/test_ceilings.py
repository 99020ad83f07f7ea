"""Ceilings where no limit is mapped, vehicles' own limits, and tags that cannot be meant."""

from math import inf, nan
from pathlib import Path

import numpy as np
import pytest

import odograph
from app.cli.sample import sample_roads
from odograph.geo import distances_m
from odograph.roads import read_roads
from odograph.roads.graph import Roads
from odograph.roads.laws import laws, regions_at
from odograph.roads.limits import CEILING, LIMIT_SOURCES, vehicle_codes
from odograph.roads.surroundings import Samples, Squares
from tests.matching.drawing import ORIGIN as BAVARIA
from tests.matching.drawing import along, roads_of, trip_of

MPH = 1.609344
ENGLAND, PORTO, OREGON, MONGOLIA = (52.7, -1.9), (41.15, -8.6), (45.5, -122.6), (47.9, 106.9)
ROAD = [(-200, 10), (200, 10)]


def streets(spacing_m, **tags):
    """A town 3 km across, round the origin."""
    tags = {"highway": "residential"} | tags
    across = [[(-1500, at), (1500, at)] for at in range(-1500, 1501, spacing_m)]
    return [(line, tags) for line in across + [[p[::-1] for p in line] for line in across]]


def limit(*lines, origin=BAVARIA, vehicle="car", time_s=nan):
    """The limit of the first line in km/h, and its source."""
    limits = Roads.from_bytes(roads_of(*lines, origin=origin).to_bytes()).ways.limits
    (mps,), (source,) = limits.at(0, False, vehicle_codes([vehicle]), time_s)
    return pytest.approx(mps * 3.6, abs=0.01, nan_ok=True), LIMIT_SOURCES[source]


@pytest.mark.parametrize(
    ("origin", "tags", "spacing_m", "kmh"),
    [
        (BAVARIA, {"highway": "residential"}, 150, 50),
        (BAVARIA, {"highway": "living_street"}, 150, 30),
        (BAVARIA, {"highway": "pedestrian"}, 150, 50),
        (BAVARIA, {"highway": "secondary"}, 150, 50),
        (BAVARIA, {"highway": "secondary"}, 300, 70),
        (BAVARIA, {"highway": "secondary"}, 1500, 100),
        (BAVARIA, {"highway": "secondary", "lanes": "4"}, 150, 70),
        (BAVARIA, {"highway": "secondary", "tunnel": "yes"}, 150, 70),
        (BAVARIA, {"highway": "trunk"}, 150, 100),
        (PORTO, {"highway": "primary", "motorroad": "yes"}, 100, 100),
        (PORTO, {"highway": "motorway"}, 100, 120),
        (ENGLAND, {"highway": "residential"}, 150, 30 * MPH),
        (ENGLAND, {"highway": "primary", "oneway": "yes"}, 1500, 70 * MPH),
        (OREGON, {"highway": "residential"}, 150, 25 * MPH),
        (ENGLAND, {"highway": "tertiary"}, 150, 30 * MPH),
        (ENGLAND, {"highway": "secondary"}, 150, 40 * MPH),
        (OREGON, {"highway": "motorway"}, 150, 60 * MPH),
        (OREGON, {"highway": "motorway"}, 600, 70 * MPH),
        (OREGON, {"highway": "residential"}, 3000, 55 * MPH),
    ],
)
def test_a_ceiling_follows_the_law_the_place_and_the_road(origin, tags, spacing_m, kmh):
    assert limit((ROAD, tags), *streets(spacing_m), origin=origin) == (kmh, "inferred")


@pytest.mark.parametrize(
    ("origin", "tags"),
    [
        (BAVARIA, {"highway": "motorway"}),
        (BAVARIA, {"highway": "primary", "oneway": "yes"}),
        (BAVARIA, {"route": "ferry"}),
        (BAVARIA, {"highway": "unclassified"}),  # in a map that has no other class
        (MONGOLIA, {"highway": "residential"}),
        ((30.0, -40.0), {"highway": "residential"}),
    ],
)
def test_in_doubt_there_is_none(origin, tags):
    assert limit((ROAD, tags), origin=origin) == (nan, "unknown")


def test_a_way_that_leaves_town_has_the_countrys_ceiling():
    assert limit(([(0, 10), (3000, 10)], {"highway": "secondary"}), *streets(150))[0] == 100


@pytest.mark.parametrize(
    ("turnings", "length_m", "kmh"),
    [([0, 200, 400], 400, 50), ([0, 450], 450, 70), ([0, 200], 900, 100), ([200], 400, 100)],
)
def test_a_road_is_in_a_village_where_streets_leave_it_all_along(turnings, length_m, kmh):
    road = [(at, 0) for at in sorted({0, *turnings, length_m})], {"highway": "primary"}
    sides = [([(at, 0), (at, 80)], {"highway": "living_street"}) for at in turnings]
    assert limit(road, *sides) == (kmh, "inferred")


def test_mapped_limits_nearby_raise_a_ceiling_and_never_lower_it_past_the_law():
    road, town = {"highway": "secondary", "name": "Ring"}, streets(150)
    onward = ([ROAD[1], (2000, 10)], road | {"maxspeed": "80"})
    beside = ([(-200, 400), (200, 400)], {"highway": "secondary", "maxspeed": "60"})
    assert limit((ROAD, road), onward, *town) == (80, "inferred")
    assert limit((ROAD, road), beside, *town) == (60, "inferred")
    assert limit((ROAD, {"highway": "residential"}), *streets(150, maxspeed="30"))[0] == 50
    wide = (ROAD, road | {"lanes": "4"})
    assert limit(wide, *streets(150, highway="tertiary", maxspeed="30"))[0] == 50


@pytest.mark.parametrize(
    ("gap_m", "after", "kmh"), [(80, "70", 70), (800, "70", 100), (80, "", 100)]
)
def test_a_short_gap_takes_the_higher_limit_of_its_ends(gap_m, after, kmh):
    road = {"highway": "primary", "name": "B 2"}
    before = ([(-900, 0), (0, 0)], road | {"maxspeed": "50"})
    beyond = ([(gap_m, 0), (gap_m + 900, 0)], road | {"maxspeed": after})
    assert limit(([(0, 0), (gap_m, 0)], road), before, beyond) == (kmh, "inferred")


@pytest.mark.parametrize(
    ("origin", "tags", "vehicle", "expected"),
    [
        (ENGLAND, {"maxspeed:type": "GB:nsl_single"}, "truck", (50 * MPH, "legal_default")),
        (ENGLAND, {"maxspeed": "60 mph"}, "van", (50 * MPH, "legal_default")),
        (ENGLAND, {"maxspeed": "GB:nsl_dual"}, "bus", (60 * MPH, "legal_default")),
        (ENGLAND, {"maxspeed": "40 mph"}, "truck", (40 * MPH, "posted")),
        (ENGLAND, {}, "truck", (50 * MPH, "inferred")),
        (BAVARIA, {"highway": "motorway", "maxspeed": "none"}, "truck", (80, "legal_default")),
        (BAVARIA, {"highway": "motorway", "maxspeed": "none"}, "van", (inf, "posted")),
        (BAVARIA, {"highway": "motorway"}, "bus", (100, "inferred")),
        (BAVARIA, {"highway": "motorway", "maxspeed": "signals"}, "truck", (80, "inferred")),
        (BAVARIA, {"maxspeed": "100", "maxspeed:bus": "90"}, "bus", (90, "posted")),
        (BAVARIA, {"maxspeed": "100"}, "motorcycle", (100, "posted")),
    ],
)
def test_a_vehicle_has_its_own_legal_limit_where_that_is_lower(origin, tags, vehicle, expected):
    assert limit((ROAD, {"highway": "primary"} | tags), origin=origin, vehicle=vehicle) == expected


def test_a_timed_limit_lifts_no_truck_over_the_law_and_makes_no_ceiling_a_limit():
    night = {
        "highway": "motorway",
        "maxspeed": "100",
        "maxspeed:conditional": "130 @ (19:00-06:00)",
    }
    assert limit((ROAD, night), time_s=0.0)[0] == 130
    assert limit((ROAD, night), time_s=0.0, vehicle="truck")[0] == 80
    dry = {"highway": "primary", "maxspeed:conditional": "120 @ dry"}
    assert limit((ROAD, dry), time_s=0.0) == (120, "inferred")


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"highway": "motorway", "zone:traffic": "PT:urban"}, (120, "inferred")),
        ({"highway": "motorway", "maxspeed": "PT:rural"}, (120, "inferred")),
        ({"highway": "motorway", "maxspeed": "12"}, (120, "inferred")),
        ({"highway": "primary", "maxspeed": "5"}, (90, "inferred")),
        ({"highway": "residential", "maxspeed": "none"}, (70, "inferred")),
        ({"highway": "motorway_link", "maxspeed": "30"}, (30, "posted")),
        ({"highway": "service", "maxspeed": "5"}, (5, "posted")),
    ],
)
def test_a_tag_that_cannot_be_meant_for_its_road_is_distrusted(tags, expected):
    assert limit((ROAD, tags), origin=PORTO) == expected


def test_a_bare_number_among_limits_in_mph_accuses_nobody():
    bare = (ROAD, {"highway": "residential", "maxspeed": "40"})
    assert limit(bare, *streets(150, maxspeed="20 mph"), origin=ENGLAND) == (40 * MPH, "inferred")
    assert limit(bare, *streets(150, maxspeed="30"), origin=ENGLAND) == (40, "posted")


def test_a_ceiling_reaches_the_match_and_does_not_steer_it():
    roads = roads_of(*streets(150))
    matched = odograph.match(roads, trip_of(along([(-1000, 0), (1000, 0)], 28)))
    for table in (matched.fixes, matched.path, matched.edges):
        assert set(table["limit_source"]) == {CEILING}
        np.testing.assert_allclose(table["limit_mps"] * 3.6, 50, 1e-5)
    assert np.isnan(roads.graph.edges["limit_mps"]).all()


def test_the_region_is_found_offline():
    places = {
        "LI": (47.14, 9.52),
        "CH": (47.17, 9.47),
        "US/maryland": (39.29, -76.61),
        "US/district-of-columbia": (38.9, -77.02),
        "US/hawaii": (21.31, -157.85),
        "AU/northern-territory": (-23.7, 133.88),
        "AU": (-33.87, 151.2),
    }
    found = regions_at(*np.array(list(places.values())).T)
    assert [list(laws().regions)[row] for row in found] == list(places)


def test_at_a_state_line_the_law_is_as_lenient_as_any_states():
    table = laws()
    crossing = regions_at(np.linspace(41.9, 42.1, 2000), np.full(2000, -122.6))
    names = [list(table.regions)[row] for row in dict.fromkeys(crossing)]
    assert names == ["US/california", "US", "US/oregon"]
    states = [row for name, row in table.regions.items() if name.startswith("US/")]
    assert np.all(table.highest_mps[states] <= table.highest_mps[table.regions["US"]])


@pytest.mark.parametrize("origin", [(0.0, 30.0), (68.0, -150.0)])
def test_squares_agree_with_measuring_every_distance(origin):
    rng = np.random.default_rng(0)
    starts, values = rng.uniform(-1500, 1500, (300, 2)), rng.uniform(1, 99, 300)
    ways = roads_of(*([p, p + rng.normal(0, 30, 2)] for p in starts), origin=origin).ways
    samples = Samples.along(ways.nodes)
    squares = Squares(samples, cell_m=100, reach=3)
    highest, density = squares.highest(values), squares.least_density(np.ones(300, bool))
    for way in range(0, 300, 7):
        own = np.flatnonzero(samples.way == way)[:, None]
        ends = np.broadcast_arrays(samples.lat[own], samples.lon[own], samples.lat, samples.lon)
        apart_m = distances_m(*(end.ravel() for end in ends)).reshape(len(own), -1)
        surely, maybe = apart_m < 280, apart_m < 600
        for_values = values[samples.way]
        assert for_values[surely.any(0)].max() <= highest[way] <= for_values[maybe.any(0)].max()
        least_km, most_km = ((near @ samples.length_m).min() / 1e3 for near in (surely, maybe))
        assert least_km / 0.52 <= density[way] <= most_km / 0.42


def test_the_frame_has_a_row_for_each_direction_that_may_be_driven():
    two_way = {"highway": "primary", "name": "High Street", "maxspeed:backward": "70"}
    frame = roads_of((ROAD, two_way), (ROAD, {"highway": "service", "oneway": "-1"})).frame()
    shown = frame[["way_id", "direction", "road_class", "limit_source"]].to_numpy().tolist()
    assert shown == [
        [1, "forward", "primary", "inferred"],
        [1, "backward", "primary", "posted"],
        [2, "backward", "service", "inferred"],
    ]
    assert frame["name"].fillna("").tolist() == ["High Street", "High Street", ""]
    assert [line.coords[0][0] < line.coords[-1][0] for line in frame.geometry] == [1, 0, 0]
    assert frame.crs == "EPSG:4326"


def test_nearly_every_street_of_a_real_town_has_a_limit_or_a_ceiling():
    frame = read_roads(sample_roads()).frame().query("road_class != 'ferry'")
    assert frame["limit_mps"].notna().mean() > 0.99
    frame = frame.query("road_class != 'living_street'")
    assert frame.query("limit_source == 'inferred'")["limit_mps"].min() * 3.6 > 49


def test_roads_saved_in_format_1_open_whole_and_gain_ceilings():
    roads = read_roads(Path(__file__).with_name("format-1.roads"))
    forward = roads.frame().query("direction == 'forward'")
    assert forward["limit_source"].tolist() == ["posted", "inferred", "inferred"]
    np.testing.assert_allclose(forward["limit_mps"] * 3.6, [100, 100, 30], 1e-5)
    at_night_and_noon = roads.ways.limits.at(0, False, vehicle_codes(["truck"]), [0.0, 43_200.0])
    np.testing.assert_allclose(at_night_and_noon[0] * 3.6, [60, 80], 1e-5)
    assert (forward["name"].iloc[0], roads.graph.turns["forbidden"].sum()) == ("High Street", 1)
