import numpy as np
import pytest

import odograph
from tests.matching.drawing import along, roads_of, trip_of

STREET = ([(0, 0), (600, 0), (1200, 0)], {"name": "High Street", "maxspeed": "50"})
ROADS = roads_of(STREET, [(600, 0), (600, 500)], [(1200, 0), (2400, 0)])
START_HOUR_UTC = 22  # of drawn trips, on a Tuesday in November, in Munich


def drives(*trips):
    """Each is its corners, its speed, and the hours by which it is later."""
    made = []
    for corners, speed_mps, hours in trips:
        places = along(corners, speed_mps)
        made.append(trip_of(places, np.arange(len(places)) + 3600.0 * hours))
    return odograph.match(ROADS, odograph.Trajectories.concat(made))


def test_counts_and_spread_by_direction_and_local_hour():
    east, west = [(0, 0), (1200, 0)], [(1200, 0), (0, 0)]
    matched = drives((east, 10, 0), (east, 15, 0), (east, 20, 0), (east, 8, 2), (west, 12, 0))
    speeds = odograph.road_speeds(matched)
    assert speeds[["name", "direction", "hour", "passes", "vehicles"]].to_numpy().tolist() == [
        ["High Street", "forward", 1, 1, 1],
        ["High Street", "forward", START_HOUR_UTC + 1, 3, 1],
        ["High Street", "backward", START_HOUR_UTC + 1, 1, 1],
    ]
    busy = speeds.iloc[1]
    figures = busy[["mean_mps", "p15_mps", "median_mps", "p85_mps", "std_mps", "distance_m"]]
    assert figures.tolist() == pytest.approx([3600 / 260, 11.5, 15, 18.5, 5, 3600], rel=0.01)
    assert (busy["limit_mps"] * 3.6, busy["interval_s"]) == pytest.approx((50, 1))
    assert speeds["std_mps"].isna().tolist() == [True, False, True]
    assert [line.coords[0] < line.coords[-1] for line in speeds.geometry] == [True, True, False]

    assert odograph.road_speeds(matched, None)["passes"].tolist() == [4, 1]
    assert odograph.road_speeds(matched, None, per="edge")["passes"].tolist() == [4, 4, 1, 1]
    days = odograph.road_speeds(matched, ["weekday", "hour"], timezone="UTC")
    assert days[["weekday", "hour"]][:2].to_numpy().tolist() == [["tuesday", 22], ["wednesday", 0]]


def test_a_silence_and_the_first_metres_of_a_trip_measure_nothing():
    x = np.r_[1170:1500:10, 2200:2400:10]
    assert odograph.road_speeds(odograph.match(ROADS, trip_of(np.c_[x, 0 * x], x / 10))).empty
    assert odograph.road_speeds(drives(([(1170, 0), (2400, 0)], 10, 0)))["way_id"].tolist() == [3]


def test_agrees_with_a_loop_over_the_edges(matched):
    passes = {}
    for _, edges in matched.edge_frame().groupby("trajectory"):
        for number, edge in enumerate(edges.itertuples()):
            at_an_end = number in (0, len(edges) - 1) and edge.length_m < 100
            if edge.speed_mps > 0 and edge.flags in ("", "backward") and not at_an_end:
                passes.setdefault(edge.edge_id, []).append(edge.speed_mps)
    speeds = odograph.road_speeds(matched, None, per="edge").set_index("edge_id")
    assert speeds["passes"].to_dict() == {edge: len(own) for edge, own in passes.items()}
    medians = {edge: np.median(own) for edge, own in passes.items()}
    assert speeds["median_mps"].to_dict() == pytest.approx(medians, rel=1e-5)
