"""OSMnx's graphs give the roads that their extract gives."""

import numpy as np
import osmnx
import pytest

from odograph.errors import InputError
from odograph.roads import read_ways
from odograph.roads.tags import KEYS
from odograph.roads.ways import WayFlag
from tests.roads.extracts import town, xml


def arcs(ways):
    """Each segment that may be driven, with its way, limit and name."""
    points = list(zip(ways.nodes["lat"].round(6), ways.nodes["lon"].round(6), strict=True))
    found = []
    for row in np.flatnonzero(np.diff(ways.nodes.group) == 0):
        entry = ways.nodes.group[row]
        for backward, flag in enumerate((WayFlag.FORWARD, WayFlag.BACKWARD)):
            if ways.flags[entry] & flag:
                ends = points[row + backward], points[row + 1 - backward]
                limit = str(ways.limits.at(entry, backward)[0])
                found.append((*ends, ways.way_id[entry], limit, *ways.names([entry])))
    return sorted(found)


@pytest.fixture
def extract(tmp_path, monkeypatch):
    monkeypatch.setattr(osmnx.settings, "useful_tags_way", [*KEYS, "name"])
    nodes, ways = town(side=4, maxspeed="30")
    ways[2][1]["oneway"], ways[3][1]["oneway"] = "yes", "-1"
    ways[6][1]["maxspeed:backward"] = "50"
    nodes |= {50: (47.999, 11.0), 51: (47.998, 11.001), 60: (49.0, 11.0), 61: (49.0, 11.001)}
    ways |= {50: ([51, 50, 1], {"highway": "service"}), 60: ([60, 61], {"highway": "primary"})}
    (tmp_path / "town.osm").write_text(xml(nodes, ways))
    return tmp_path / "town.osm"


@pytest.mark.parametrize("form", ["plain", "simplified", "projected", "graphml", "frames"])
def test_a_graph_gives_the_roads_of_its_extract(extract, form):
    graph = osmnx.graph_from_xml(extract, simplify=False, retain_all=True)
    if form != "plain":
        graph = osmnx.simplify_graph(graph, edge_attrs_differ=["osmid"])
    if form == "projected":
        graph = osmnx.project_graph(graph)
    if form == "frames":
        graph = osmnx.graph_from_gdfs(*osmnx.graph_to_gdfs(graph))
    if form == "graphml":
        osmnx.save_graphml(graph, extract.with_name("graph"))
        graph = extract.with_name("graph")
    ways = read_ways(graph)
    assert arcs(ways) == arcs(read_ways(extract))
    assert (len(ways), len(np.unique(ways.nodes["node_id"]))) == (10, 20)


def test_an_undirected_graph_keeps_its_one_way_streets(extract):
    graph = osmnx.graph_from_xml(extract, simplify=False, retain_all=True)
    ways = read_ways(osmnx.convert.to_undirected(graph))
    assert [arc[:3] for arc in arcs(ways)] == [arc[:3] for arc in arcs(read_ways(extract))]


def test_merged_ways_keep_the_higher_limit(tmp_path):
    nodes = {id: (48.0, 11 + id / 1000) for id in (1, 2, 3)}
    ways = {1: ([1, 2], {"highway": "primary", "maxspeed": "100"})}
    ways[2] = ([2, 3], {"highway": "residential", "maxspeed": "70"})
    (tmp_path / "a.osm").write_text(xml(nodes, ways))
    merged = read_ways(osmnx.graph_from_xml(tmp_path / "a.osm"))
    assert (len(merged), merged.nodes.rows) == (1, 3)
    assert merged.limits.at(0)[0] * 3.6 == pytest.approx(100)


@pytest.mark.parametrize("form", ["plain", "simplified", "undirected"])
def test_a_graph_follows_the_rules_that_osmnx_does_not_know(extract, form):
    nodes, ways = town(side=4, maxspeed="50")
    ways[1][1]["highway"], ways[2][1]["junction"] = "motorway", "circular"
    ways[3][1].update({"oneway": "-1", "maxspeed:backward": "70"})
    ways[4][1].update({"oneway": "-1", "maxspeed:backward": "70", "maxspeed:forward": "30"})
    extract.write_text(xml(nodes, ways))
    graph = osmnx.graph_from_xml(extract, simplify=False, retain_all=True)
    if form == "simplified":
        graph = osmnx.simplify_graph(graph, edge_attrs_differ=["osmid"])
    if form == "undirected":
        graph = osmnx.convert.to_undirected(graph)
    assert arcs(read_ways(graph)) == arcs(read_ways(extract))


def test_a_graph_with_all_oneway_keeps_what_others_lose(extract, monkeypatch):
    monkeypatch.setattr(osmnx.settings, "all_oneway", True)
    nodes, ways = town(side=4, maxspeed="50")
    ways[1][1].update(highway="motorway", oneway="no")
    ways[2][1].update({"oneway": "-1", "maxspeed:backward": "30", "maxspeed:forward": "70"})
    extract.write_text(xml(nodes, ways))
    graph = osmnx.graph_from_xml(extract, simplify=False, retain_all=True)
    assert arcs(read_ways(graph)) == arcs(read_ways(extract))


def test_what_is_no_graph_is_refused():
    with pytest.raises(InputError, match="not a dict"):
        read_ways({})
