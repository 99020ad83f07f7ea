"""Results as people read and map them."""

import movingpandas
import numpy as np
import pandas as pd
import pytest
import shapely
from matplotlib.figure import Figure

import odograph
from odograph.matching import Matched
from tests.matching.drawing import along, roads_of, trip_of

ZIGZAG = [(x, 8 * (x % 100 > 0)) for x in range(0, 2001, 50)]  # the graph cuts it into pieces


def lengths_m(shapes):
    return shapes.to_crs(shapes.estimate_utm_crs()).length.to_numpy()


def test_every_result_goes_on_a_map(roads, trips, matched):
    slices, events = odograph.slices(matched), odograph.find_events(matched)
    results = [
        (roads.frame(), "LineString"),
        (trips.geo_trips(), "LineString"),
        (matched.geo_routes(), "LineString"),
        (matched.geo_edges(), "LineString"),
        (odograph.road_speeds(matched), "LineString"),
        (trips.geo_frame(), "Point"),
        (trips.geo_stops(), "Point"),
        (matched.geo_frame(), "Point"),
        (slices.geo_frame(), "Point"),
        (events.geo_frame(), "Point"),
    ]
    town = shapely.box(*roads.frame().total_bounds).buffer(0.003)
    for frame, kind in results:
        assert (frame.crs, set(frame.geom_type)) == ("EPSG:4326", {kind})
        assert frame.within(town).all()
        assert frame[:5].plot(ax=Figure().subplots()).collections
        assert kind in frame[:5].explore().get_root().render()


def test_lines_are_as_long_as_the_distances(trips, matched):
    routes, edges = matched.geo_routes(), matched.geo_edges()
    np.testing.assert_allclose(lengths_m(routes), routes["distance_m"], 0.01, 15)
    np.testing.assert_allclose(lengths_m(edges), edges["length_m"], 0.005, 0.05)
    np.testing.assert_allclose(trips.trip_frame()["distance_m"], routes["distance_m"], 0.2)
    times = trips.frame().groupby("trajectory")["time"]
    assert routes["start"].tolist() == times.min().tolist()
    assert routes["end"].tolist() == times.max().tolist()


def test_nothing_is_drawn_off_the_road_or_round_the_world():
    origin = (-17.0, 179.995)
    roads = roads_of([(0, 0), (400, 0), (800, 0), (1200, 0)], origin=origin)
    trips = [trip_of(along([(0, y), (1200, y)], 20), origin=origin) for y in (5000, 0)]
    matched = odograph.match(roads, odograph.Trajectories.concat(trips))
    away, across = matched.geo_routes().geometry
    assert away is None
    assert across.length < 0.02
    for none in (matched.take([0]), matched.take([])):
        assert none.geo_edges().empty
        assert odograph.road_speeds(none).empty
        assert odograph.road_speeds(none, per="edge").empty
        assert none.geo_routes().geometry.isna().all()


def test_an_edge_runs_from_junction_to_junction():
    main = (ZIGZAG, {"highway": "primary", "name": "High Street", "maxspeed": "50"})
    roads = roads_of(main, [(1500, 0), (1500, 500)])
    there, back = (trip_of(along(ZIGZAG[2:-2][::step], 10)) for step in (1, -1))
    edges = odograph.match(roads, odograph.Trajectories.concat([there, back])).edge_frame()
    first, junction, last = roads.ways.nodes["node_id"][[0, 30, 40]]
    assert edges[["direction", "from_node", "to_node", "flags"]].to_numpy().tolist() == [
        ["forward", first, junction, ""],
        ["forward", junction, last, ""],
        ["backward", last, junction, "backward"],
        ["backward", junction, first, "backward"],
    ]
    words = edges[["name", "road_class", "limit_source"]].drop_duplicates().to_numpy().tolist()
    assert words == [["High Street", "primary", "posted"]]
    network = roads.frame().set_index("edge_id").loc[edges["edge_id"]]
    assert network["from_node"].tolist() == edges["from_node"].tolist()
    np.testing.assert_allclose(lengths_m(network), [1519, 506, 506, 1519], 0.005)


def test_an_edge_keeps_its_id_within_a_turn_restriction():
    lines = [(0, 0), (300, 0)], [(300, 0), (600, 0)], [(600, 0), (900, 0)], [(600, 0), (600, 300)]
    roads = roads_of(*lines, restrictions=[(1, [2], 4, "no_left_turn")])
    edges = odograph.match(roads, trip_of(along([(20, 0), (880, 0)], 10))).edge_frame()
    assert len(roads.graph.edges) > len(roads.frame()) == 8
    assert roads.frame().set_index("edge_id")["way_id"][edges["edge_id"]].tolist() == [1, 2, 3]


def test_names_survive_taking_and_joining_but_not_other_roads(matched):
    again = Matched.concat([matched.take([0]), matched.take(slice(1, None))])
    assert again.edge_frame().equals(matched.edge_frame())
    elsewhere = odograph.match(roads_of([(0, 0), (100, 0)]), trip_of([(0, 0), (90, 0)], 10))
    mixed = Matched.concat([matched.take([0]), elsewhere])
    assert mixed.edge_frame()["edge_id"].isna().all()
    with pytest.raises(odograph.InputError, match="same roads"):
        odograph.road_speeds(mixed)


def test_each_fix_keeps_the_columns_of_its_row(roads, fixes, tmp_path):
    own = fixes.assign(
        key=2**60 + np.arange(len(fixes)), note=fixes["time"].astype(str), confidence="mine"
    )
    shuffled = pd.concat([own, own[:50]]).sample(frac=1, random_state=0)
    filed = shuffled["vehicle_id"] == "car-02"
    shuffled[filed].to_parquet(tmp_path / "one.parquet")
    rest = shuffled[~filed]
    trips = odograph.read_trajectories([rest[:999], tmp_path / "one.parquet", rest[999:]])
    frame = odograph.match(roads, trips).take(np.arange(len(trips))[::-1]).frame()
    assert frame.loc[frame["vehicle_id"] == "car-02", "note"].isna().all()

    frame = odograph.match(roads, odograph.read_trajectories(shuffled)).take([5, 1]).frame()
    source = own.set_index("key").loc[frame["key"]]
    assert (
        frame["note"].tolist()
        == frame["time"].dt.tz_convert(own["time"].dt.tz).astype(str).tolist()
    )
    assert np.array_equal(frame[["raw_lat", "raw_lon"]], source[["lat", "lon"]])
    np.testing.assert_allclose(frame["speed_mps"] * 3.6, source["speed_kmh"], 0, 1e-3)
    assert set(frame["own_confidence"]) == {"mine"}
    assert frame["confidence"].max() <= 1


@pytest.mark.filterwarnings("ignore:Time zone information dropped")
@pytest.mark.parametrize("ids", ["trip_id", "vehicle_id", "id"])
def test_a_collection_reads_as_its_frame_does(fixes, ids):
    frame = fixes if ids == "trip_id" else fixes.drop(columns="trip_id")
    expected = odograph.read_trajectories(fixes if ids == "id" else frame).trip_frame()
    frame = frame.assign(time=frame["time"].dt.tz_convert("Asia/Tokyo"))
    points = odograph.geo_frame(frame).drop(columns=["lat", "lon"]).to_crs(3857).set_index("time")
    if ids == "id":
        points = points.assign(id=fixes["trip_id"].to_numpy()).rename(columns={"vehicle_id": "who"})
    collection = movingpandas.TrajectoryCollection(points, ids, "who" if ids == "id" else None)
    pd.testing.assert_frame_equal(odograph.read_trajectories(collection).trip_frame(), expected)


def test_a_collection_goes_out_and_comes_back(trips, matched):
    collection = trips.to_movingpandas()
    assert len(collection) == len(trips)
    back = odograph.read_trajectories(collection)
    pd.testing.assert_frame_equal(back.trip_frame(), trips.trip_frame())
    assert len(odograph.read_trajectories(collection.trajectories[0])) == 1
    first = matched.to_movingpandas().trajectories[0]
    assert first.get_length() == pytest.approx(matched.distance_m[0], rel=0.03)
    assert first.df["way_id"].tolist() == matched.take([0]).fixes["way_id"].tolist()


def test_a_collection_with_no_zone_or_no_trips_says_so(fixes):
    naive = fixes.assign(time=fixes["time"].dt.tz_convert("UTC").dt.tz_localize(None))
    collection = movingpandas.TrajectoryCollection(naive, "trip_id", t="time", x="lon", y="lat")
    with pytest.raises(odograph.InputError, match="timezone"):
        odograph.read_trajectories(collection)
    trips = odograph.read_trajectories(collection, timezone="UTC")
    assert trips.trip_frame()["start"].min() == fixes["time"].min()
    with pytest.raises(odograph.InputError, match="none"):
        odograph.read_trajectories(movingpandas.TrajectoryCollection([]))
