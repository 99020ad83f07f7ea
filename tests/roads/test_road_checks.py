"""The list of streets that need a look."""

import pandas as pd
import pytest

import odograph
from odograph.road_checks import streets_to_check, way_labels
from odograph.trajectories import Trajectories
from tests.matching.drawing import along, roads_of, trip_of

HIGH_STREET = {"highway": "primary", "name": "High Street"}
ROADS = [
    ([(0, 0), (400, 0)], HIGH_STREET | {"maxspeed": "30"}),
    ([(400, 0), (1000, 0)], HIGH_STREET | {"maxspeed": "30"}),
    ([(1000, 0), (2000, 0)], HIGH_STREET | {"maxspeed": "70"}),
    ([(2000, 0), (3000, 0)], {"highway": "tertiary"}),
]


def listed(reason, *drives, places=((0, 0), (3000, 0)), lines=ROADS):
    """Each drive is a driver and a steady speed in km/h."""
    trips = [
        trip_of(along(places, kmh / 3.6 * 5), 5.0, trips={"driver_id": driver})
        for driver, kmh in drives
    ]
    roads = roads_of(*lines)
    matched = odograph.match(roads, Trajectories.concat(trips))
    events = odograph.find_events(matched).table
    spans = {"trajectory": events.group, "start_s": events["start_s"], "end_s": events["end_s"]}
    labels = way_labels([roads.ways], matched.edges["way_id"])
    drivers = [driver for driver, _ in drives]
    return streets_to_check(matched.edges, drivers, pd.DataFrame(spans), labels, reason)


def test_a_street_where_most_drivers_speed_is_listed_once():
    (street,) = listed("mostly_speeding", ("a", 50), ("a", 52), ("b", 50), ("c", 28)).itertuples()
    assert (street.name, street.way_id, street.backward) == ("High Street", 2, False)
    counts = street.passes, street.speeding_passes, street.drivers, street.speeding_drivers
    assert counts == (4, 3, 3, 2)
    assert street.distance_m == pytest.approx(4000, abs=5)
    assert street.usual_speed_mps * 3.6 == pytest.approx(50, abs=1)


def test_one_drivers_habit_is_not_held_against_the_map():
    assert listed("mostly_speeding", *[("a", 50)] * 5).empty
    assert listed("mostly_speeding", *[("a", 50)] * 3, ("b", 50), ("c", 28), ("d", 28)).empty


def test_a_stub_between_two_parts_of_a_street_is_not_listed():
    tags = HIGH_STREET | {"maxspeed": "30"}
    parts = [(0, 900, tags), (900, 920, tags | {"name": "Bridge"}), (920, 3000, tags)]
    lines = [([(start, 0), (end, 0)], own) for start, end, own in parts]
    found = listed("mostly_speeding", ("a", 50), ("a", 50), ("b", 50), lines=lines)
    assert set(found["name"]) == {"High Street"}


def test_a_road_with_only_a_ceiling_is_listed_by_its_distance():
    (street,) = listed("no_limit", ("a", 50), ("b", 60)).itertuples()
    assert (street.way_id, street.passes, round(street.distance_m)) == (4, 2, 2000)


@pytest.mark.parametrize("reason", ["no_limit", "mostly_speeding"])
def test_trips_far_from_the_roads_list_nothing(reason):
    assert listed(reason, ("a", 50), places=((0, 9000), (3000, 9000))).empty
