"""Roads downloaded from a local stand-in for Overpass: a real town, and the largest default one."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import osmium

from app.services.networks.areas import bbox_of
from benchmarks import harness
from benchmarks.harness import DATA, memory_mb
from tests.roads.extracts import xml
from tests.service.harness import Api, serving
from tests.service.map_servers import map_servers

NETWORKS = "/v1/networks"
EXTRACT = DATA / "osm/de-heidelberg.osm.pbf"
STREETS, NODES_PER_BLOCK, BLOCKS_PER_WAY = 300, 7, 2  # each way, a street every 100 m
CITY = [11.0, 48.0, 11.4, 48.27]  # 900 km²


@contextmanager
def fetching(map):
    with map_servers(map, {}, {}, {}) as maps:
        settings = {"ODOGRAPH_OVERPASS_URL": f"http://127.0.0.1:{maps.server_port}"}
        settings |= {"ODOGRAPH_CITY_KM2": "100000", "no_proxy": "127.0.0.1"}
        with serving(workers=1, **settings) as server, Api(server) as api:
            yield api


def whole_ways(extract):
    """The nodes, ways and relations of an extract, but for the ways that it clips."""
    nodes, ways, relations = {}, {}, []
    kinds = {"n": "node", "w": "way", "r": "relation"}
    for item in osmium.FileProcessor(extract):
        if item.is_node():
            nodes[item.id] = item.lat, item.lon
        elif item.is_relation():
            members = [(kinds[one.type], one.ref, one.role) for one in item.members]
            if item.tags.get("type", "").startswith("restriction"):
                relations.append((members, dict(item.tags)))
        elif len(item.nodes) > 1 and all(node.ref in nodes for node in item.nodes):
            ways[item.id] = [node.ref for node in item.nodes], dict(item.tags)
    return nodes, ways, relations


def real_town():
    map = whole_ways(EXTRACT)
    bbox = bbox_of(*np.array(list(map[0].values())).T)
    with fetching(map) as api, tempfile.TemporaryDirectory() as folder:
        (network,) = api.result(api.post(NETWORKS, json={"bbox": bbox}))["networks"]
        (path := Path(folder, "town.osm")).write_text(xml(*map), encoding="utf-8")
        differing = api.upload(path, NETWORKS)["new_networks"]  # they are told apart by digest
    harness.say(
        f"Heidelberg: {network['ways']:,} ways, {network['turn_restrictions']} restrictions."
    )
    harness.target("downloads that differ from their extract", differing, at_most=0)


def dense_city():
    west, south, east, north = CITY
    last, ids, ways = (STREETS - 1) * NODES_PER_BLOCK, {}, {}
    per_way = NODES_PER_BLOCK * BLOCKS_PER_WAY
    for street in range(0, last + 1, NODES_PER_BLOCK):
        for turn in (1, -1):
            line = [ids.setdefault((street, at)[::turn], len(ids) + 1) for at in range(last + 1)]
            tags = {"highway": "residential", "name": f"Street {turn * street}"}
            for first in range(0, last, per_way):
                ways[len(ways) + 1] = line[first : first + per_way + 1], tags
    nodes = {
        id: (south + (north - south) * row / last, west + (east - west) * column / last)
        for (row, column), id in ids.items()
    }
    return nodes, ways, []


def descendants(pid):
    for listed in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in listed.read_text().split():
            yield from (child, *descendants(child))


def largest_town():
    map = dense_city()
    with fetching(map) as api:
        (network,) = api.result(api.post(NETWORKS, json={"bbox": CITY}))["networks"]
        peak_mb = max(memory_mb(pid=pid) for pid in descendants(api.server.process.pid))
    harness.say(f"A generated city: {len(map[0]):,} nodes and {network['ways']:,} ways.")
    harness.target("downloading 900 km² of city: the worker's peak, MB", peak_mb, at_most=1000)


def main():
    real_town()
    largest_town()
