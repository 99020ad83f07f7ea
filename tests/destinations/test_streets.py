"""Routes along mapped roads, streets' names, and finding states."""

import numpy as np
import pytest
import shapely

from odograph.destinations import DriverModel, FleetModel, road_state_at, road_state_on
from odograph.destinations.streets import along_roads, streets_at
from odograph.errors import InputError
from odograph.geo import METRES_PER_DEGREE
from odograph.roads.assembly import ways_from_lines
from odograph.roads.graph import Roads
from tests.destinations import town

SCALE = METRES_PER_DEGREE * np.array([1, np.cos(np.radians(51.5))])
LINES = [shapely.LineString(np.array(line) * SCALE) for line, _ in town.streets()]


@pytest.fixture(scope="module")
def roads():
    return Roads.build(ways_from_lines(town.streets()))


@pytest.fixture(scope="module")
def sparse():
    """With 700 m between fixes, its states cut the corner at the fork."""
    return DriverModel().fit(town.routine(6, interval_s=70))


def furthest_off_road_m(line):
    points = shapely.get_coordinates(shapely.LineString(line * SCALE).segmentize(20))
    return shapely.distance(shapely.points(points), shapely.union_all(LINES)).max()


def test_routes_keep_to_the_roads_where_states_cut_corners(roads, sparse):
    ends = (
        town.state_at(sparse, town.HOME, "source"),
        town.state_at(sparse, town.WORK, "destination"),
    )
    trip = town.drive(town.TO_WORK, 7, share=0.4)
    for given, least_m, most_m in ((None, 60, np.inf), (roads, 0, 1)):
        route = sparse.route(*ends, roads=given)
        for line in (np.c_[route.lat, route.lon], sparse.predict(trip, roads=given).route):
            assert least_m <= furthest_off_road_m(line) < most_m
            assert town.metres_from(town.WORK, *line[-1]) < 30
    assert shapely.LineString(np.c_[route.lat, route.lon] * SCALE).length == pytest.approx(
        4000, abs=40
    )


def test_a_driver_never_seen_gets_a_route_from_the_roads(roads):
    fleet, trip = FleetModel().fit(town.colleagues()), town.drive(town.TO_WORK, 7, share=0.4)
    assert fleet.predict(trip).route is None
    found = fleet.predict(trip, roads=roads)
    assert furthest_off_road_m(found.route) < 1
    assert found.route[-1] == pytest.approx(found.items[0][1:3], abs=3e-4)


def test_roads_of_another_town_change_nothing(roads):
    line = np.array(town.position([0, 500, 900], [0, 0, 0], origin=(40, 10))).T
    assert along_roads(roads, line) is None
    assert streets_at(roads, np.c_[line, [90, 90, np.nan]])[1] == [None] * 3


def test_the_street_is_the_nearest_one_that_runs_the_same_way(roads):
    rng = np.random.default_rng(0)
    positions = np.array(town.position(rng.uniform(0, 3000, 300), rng.uniform(-1000, 1000, 300))).T
    apart_m = shapely.distance(shapely.points(positions * SCALE)[:, None], np.array(LINES))
    names = np.array([tags["name"] for _, tags in town.streets()])
    expected = np.where(apart_m.min(axis=1) < 150, names[apart_m.argmin(axis=1)], None)
    assert streets_at(roads, np.c_[positions, np.full(300, np.nan)])[1] == expected.tolist()
    crossing = town.position(1005, 15)
    found = streets_at(roads, np.array([(*crossing, 270), (*crossing, 0)]))
    assert found[1] == ["Street 0", "Avenue 1000"]


def test_a_state_is_found_by_position_and_heading_or_not_at_all(sparse):
    lat, lon = town.position(1500, 20)
    for heading in (90, 270):
        state, distance_m = road_state_at(sparse, lat, lon, heading)
        assert sparse.road_states()["heading_deg"][state] == pytest.approx(heading, abs=10)
        assert 10 < distance_m < 80
    assert road_state_at(sparse, lat, lon, 0) is None
    assert road_state_at(sparse, lon, lat) is None
    assert road_state_at(sparse, *town.position(1500, 400)) is None
    assert road_state_at(sparse, *town.position(1500, 400), within_m=500)
    with pytest.raises(InputError, match="lat must be"):
        road_state_at(sparse, 120.0, 30.0)


def test_a_state_is_found_by_its_way(roads, sparse):
    states = sparse.states(roads).set_index("state")
    way_id = states.query("street == 'Street 0'")["way_id"].iloc[0]
    state, distance_m = road_state_on(sparse, roads, way_id, 270)
    assert (states["way_id"][state], distance_m) == (way_id, 0)
    assert states["heading_deg"][state] == pytest.approx(270, abs=30)
    assert road_state_on(sparse, roads, roads.ways.way_id[0]) is None
    assert road_state_on(sparse, roads, 10**12) is None


def test_a_way_too_short_for_a_state_takes_the_next_along_it(sparse):
    centres = sparse.road_states().query("80 < heading_deg < 100").sort_values("lon")
    middle = centres[["lat", "lon"]].iloc[10:12].mean().to_numpy()
    cuts = [(middle[0], middle[1] + shift) for shift in (-0.01, -1e-4, 1e-4, 0.01)]
    roads = Roads.build(ways_from_lines([(cuts[k : k + 2], {}) for k in range(3)]))
    state, distance_m = road_state_on(sparse, roads, roads.ways.way_id[1], 90)
    assert state in centres["state"].iloc[10:12].tolist()
    assert distance_m > 0
