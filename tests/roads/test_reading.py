"""Extracts in each format, whole and clipped."""

import bz2
import gzip
import random

import numpy as np
import osmium
import pyrosm
import pytest

import odograph
from odograph.errors import InputError
from odograph.roads import read_roads, read_ways
from odograph.roads.tags import classify, name_of
from odograph.roads.ways import Ways
from odograph.trajectories import Trajectories
from tests.roads.extracts import pbf, town, xml

ROAD = {"highway": "primary"}
LINE = {id: (48.0, 11 + id / 1000) for id in range(1, 10)}


@pytest.fixture
def read(tmp_path):
    def ways_of(*elements):
        (tmp_path / "roads").write_text(xml(*elements), encoding="utf-8")
        return read_ways(tmp_path / "roads")

    return ways_of


def pieces(ways):
    ids = np.split(ways.nodes["node_id"], ways.nodes.offsets[1:-1])
    return [(way, own.tolist()) for way, own in zip(ways.way_id.tolist(), ids, strict=True)]


def turns(ways):
    paths = np.split(ways.way_id[ways.restrictions["way"]], ways.restrictions.offsets[1:-1])
    rules = zip(paths, ways.restriction_node, ways.restriction_only, strict=False)
    return [(path.tolist(), node, only) for path, node, only in rules]


def test_a_real_extract_agrees_with_reading_it_way_by_way():
    path, expected = pyrosm.get_data("helsinki_pbf"), []
    for way in osmium.FileProcessor(path).with_locations():
        if way.is_way() and (kind := classify(dict(way.tags)))[0] >= 0:
            runs = [[]]
            for node in way.nodes:
                if node.location.valid():
                    runs[-1].append((node.ref, node.lat, node.lon))
                else:
                    runs.append([])
            expected += [(way.id, *kind, name_of(dict(way.tags)) or None, r) for r in runs if r[1:]]

    ways = read_ways(path)

    points = list(zip(*(ways.nodes[name] for name in ("node_id", "lat", "lon")), strict=True))
    runs = [points[a:b] for a, b in zip(ways.nodes.offsets, ways.nodes.offsets[1:], strict=False)]
    names = ways.names(range(len(ways)))
    assert list(zip(ways.way_id, ways.road_class, ways.flags, names, runs, strict=True)) == expected
    assert len(ways.restrictions) > 30


def test_every_format_gives_the_same_ways_whatever_the_file_is_called(tmp_path):
    text = xml(*town(maxspeed="30 mph"))
    packed = pbf(text, tmp_path / "town.pbf").read_bytes()
    found = set()
    for content in (
        packed,
        text.encode(),
        gzip.compress(text.encode()),
        bz2.compress(text.encode()),
    ):
        (tmp_path / "roads.txt").write_bytes(content)
        found.add(read_ways(tmp_path / "roads.txt").to_bytes())
    (saved,) = found
    assert Ways.from_bytes(saved).to_bytes() == saved


def test_saved_roads_are_read_back(tmp_path):
    roads = read_roads(pbf(xml(*town()), tmp_path / "town.pbf"))
    roads.save(tmp_path / "saved")
    assert read_roads(tmp_path / "saved").to_bytes() == roads.to_bytes()


def test_a_clipped_way_gives_its_unbroken_pieces(read):
    ways = {7: ([90, 1, 2, 2, 91, 3, 92, 4, 5, 6], ROAD), 5: ([8, 9], ROAD), 6: ([93, 7], ROAD)}
    ways |= {8: ([], ROAD), 9: ([7, 7], ROAD)}
    assert pieces(read(LINE, ways)) == [(5, [8, 9]), (7, [1, 2]), (7, [4, 5, 6])]


def test_ways_may_come_before_their_nodes_and_have_an_editors_negative_ids(tmp_path):
    lines = xml({3: (1, 2), -1: (1, 2.001), 2: (1, 2.002)}, {-5: ([3, -1, 2], ROAD)}).split("\n")
    (tmp_path / "roads").write_text("\n".join([*lines[:2], lines[5], *lines[2:5], lines[6]]))
    ways = read_ways(tmp_path / "roads")
    assert pieces(ways) == [(-5, [3, -1, 2])]
    assert ways.nodes["lon"].tolist() == [2, 2.001, 2.002]


def test_names_survive_and_fall_back_on_the_number(read):
    odd = 'Rua 100%, "São" João = 東京 @ x%20%'
    tags = [{"name": odd, "ref": "N1"}, {"ref": "A 70"}, {"name:en": "Other"}]
    ways = read(LINE, {id: ([id, id + 1], ROAD | own) for id, own in enumerate(tags, 1)})
    assert ways.names([0, 1, 2]) == [odd, "A 70", None]


def test_turn_restrictions(read):
    ways = {10 + id: ([id, id + 1], ROAD) for id in range(1, 6)}
    turn = [("way", 11, "from"), ("node", 2, "via"), ("way", 12, "to")]
    long_turn = [("way", 11, "from"), ("way", 13, "via"), ("way", 12, "via"), ("way", 14, "to")]
    relations = [
        (turn, {"restriction": "no_left_turn"}),
        (turn, {"restriction:motorcar": "only_straight_on", "except": "bicycle"}),
        (long_turn, {"restriction": "no_u_turn"}),
        (turn, {"restriction": "no_right_turn_on_red"}),
        (turn, {"restriction:hgv": "no_left_turn"}),
        (turn, {"restriction": "no_left_turn", "except": "psv;motorcar"}),
        (turn, {"restriction:conditional": "no_left_turn @ (07:00-09:00)"}),
        ([*turn[:2], ("way", 99, "to")], {"restriction": "only_left_turn"}),
        ([*turn[:2], ("way", 15, "to")], {"restriction": "only_left_turn"}),
        ([turn[0], turn[2]], {"restriction": "no_left_turn"}),
    ]
    expected = [([11, 12], 2, False), ([11, 12], 2, True), ([11, 12, 13, 14], 2, False)]
    assert turns(read(LINE, ways, relations)) == expected


def test_neighbouring_extracts_join_into_one_network(tmp_path):
    ways = {1: ([1, 2], ROAD), 2: ([2, 3, 4], ROAD | {"maxspeed": "70"}), 3: ([4, 5], ROAD)}
    turn = [([("way", 1, "from"), ("node", 2, "via"), ("way", 2, "to")], {"restriction": "no_x"})]
    west = xml({id: LINE[id] for id in (1, 2, 3)}, {id: ways[id] for id in (1, 2)}, turn)
    east = xml({id: LINE[id] for id in (2, 3, 4, 5)}, {id: ways[id] for id in (2, 3)}, turn)
    joined = read_ways([pbf(west, tmp_path / "west.pbf"), pbf(east, tmp_path / "east.pbf")])
    assert pieces(joined) == [(1, [1, 2]), (2, [2, 3, 4]), (3, [4, 5])]
    assert turns(joined) == [([1, 2], 2, False)]
    np.testing.assert_allclose(joined.limits.known_mps([0, 1, 2]) * 3.6, [np.nan, 70, np.nan])


def test_a_trip_on_a_small_island_matches(tmp_path):
    nodes, ways = town(side=10)
    nodes |= {901: (48.5, 11.0), 902: (48.5, 11.01)}
    roads = read_roads(pbf(xml(nodes, ways | {900: ([901, 902], ROAD)}), tmp_path / "a.pbf"))
    trip = Trajectories.from_arrays(range(0, 50, 5), np.full(10, 48.5), 11 + np.arange(10) / 1000)
    assert set(odograph.match(roads, trip).fixes["way_id"]) == {900}


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"", "unknown_road_format"),
        (b"lat,lon\n1,2\n", "unknown_road_format"),
        (b"\x1f\x8bnot gzip", "unknown_road_format"),
        (b'<osm version="0.6"><node id="1" lat="x" lon="2"/></osm>', "bad_roads"),
        (b'<osm version="0.6"><way', "bad_roads"),
        (b'<!DOCTYPE osm [<!ENTITY a "b">]><osm version="0.6"></osm>', "bad_roads"),
        (b"<graphml><graph", "bad_roads"),
        (b'<osm version="0.6"></osm>', "no_roads"),
        (xml({}, {1: ([1, 2], ROAD)}).encode(), "no_roads"),
        (xml({}, {1: ([], ROAD)}).encode(), "no_roads"),
        (xml({1: (0, 0), 2: (0, 170)}, {1: ([1, 2] * 200, ROAD)}).encode(), "network_too_large"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_files_are_refused_with_a_reason(tmp_path, content, code):
    (tmp_path / "roads").write_bytes(content)
    with pytest.raises(InputError) as raised:
        read_ways(tmp_path / "roads")
    assert raised.value.code == code


def test_damaged_extracts_are_read_or_refused(tmp_path):
    text, rng, refused = xml(*town(side=3, maxspeed="50")), random.Random(1), 0
    for original in (pbf(text, tmp_path / "a.pbf").read_bytes(), text.encode()):
        for _ in range(40):
            content = bytearray(original)
            content[rng.randrange(len(content))] = rng.choice(b"-9 ,=x\xff")
            (tmp_path / "roads").write_bytes(content)
            try:
                assert len(read_ways(tmp_path / "roads")) >= 5
            except InputError:
                refused += 1
    assert refused > 20
