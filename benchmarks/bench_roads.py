"""Preparing roads: Porto beside the peers, and a generated network of two million edges."""

import tempfile
import time
from pathlib import Path

import numpy as np
import osmium

import odograph.matching
from benchmarks import harness
from benchmarks.fleets import PORTO_ROADS
from benchmarks.harness import in_new_process, memory_mb
from benchmarks.peers import PEERS
from benchmarks.peers.base import CACHE, cpu_now
from odograph.roads.graph import Roads
from odograph.trajectories import Trajectories

SIDE = 1001  # junctions; each block is an edge, so there are 2,002,000, most of them two-way
BLOCK_DEG = 0.002
BLOCKS_PER_WAY = 4


def prepare_porto():
    extract, cpu_s = PORTO_ROADS, {}
    with tempfile.TemporaryDirectory() as folder:
        for kind in PEERS:
            own = Path(folder, kind.PACKAGE)
            own.mkdir()
            start = cpu_now()
            kind(extract).prepare(own)
            cpu_s[kind.PACKAGE] = cpu_now() - start
        ours = harness.cpu_seconds(lambda: odograph.read_roads(extract).save(Path(folder, "ours")))
    rows = [(name, f"{seconds:.2f}") for name, seconds in {"odograph": ours, **cpu_s}.items()]
    harness.table("Preparing Porto's roads", ["", "CPU s"], rows)
    harness.target("preparing Porto, CPU s", ours, at_most=min(cpu_s.values()))


def generate(path):
    """A grid 220 km high, with a bend in each block: three million nodes, half a million ways."""
    junction = 1 + np.arange(SIDE * SIDE).reshape(SIDE, SIDE)
    text = path.with_name("grid.opl")
    with text.open("w") as file:
        for layer, (north, east) in enumerate(((0, 0), (0.05, 0.5), (0.5, 0.05))):
            for (row, column), node in np.ndenumerate(junction + layer * junction.size):
                lat, lon = 47 + (row + north) * BLOCK_DEG, 9 + (column + east) * BLOCK_DEG
                file.write(f"n{node} x{lon:.6f} y{lat:.6f}\n")
        way = 0
        for layer, streets in ((1, junction), (2, junction.T)):
            for number, street in enumerate(streets):
                nodes = np.column_stack([street, street + layer * junction.size]).ravel().tolist()
                tags = f"highway=residential,maxspeed={30 + number % 5 * 10},name=S{layer}-{number}"
                tags += ",oneway=yes" if number % 7 == 3 else ""
                for first in range(0, 2 * (SIDE - 1), 2 * BLOCKS_PER_WAY):
                    way += 1
                    refs = ",n".join(map(str, nodes[first : first + 2 * BLOCKS_PER_WAY + 1]))
                    file.write(f"w{way} T{tags} Nn{refs}\n")
    with osmium.SimpleWriter(path.with_name("partial.osm.pbf"), overwrite=True) as writer:
        osmium.apply(text, writer)
    text.unlink()
    path.with_name("partial.osm.pbf").replace(path)


def build(extract, saved):
    odograph.matching.warm_up()
    start = time.process_time()
    roads = odograph.read_roads(extract)
    roads.save(saved)
    return repr(roads), time.process_time() - start, memory_mb("VmHWM")


def open_and_match(saved):
    odograph.matching.warm_up()
    steps = np.arange(200)
    trip = Trajectories.from_arrays(10.0 * steps, np.full(200, 48.0), 10 + BLOCK_DEG * steps)
    private_mb, start = memory_mb("RssAnon"), time.perf_counter()
    share = odograph.match(Roads.load(saved), trip).matched_share[0]
    return time.perf_counter() - start, share, memory_mb("RssAnon") - private_mb


def large_network():
    extract = CACHE / f"grid-{SIDE}.osm.pbf"
    if not extract.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        generate(extract)
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "graph")
        described, cpu_s, peak_mb = in_new_process(build, extract, saved)
        open_s, share, private_mb = in_new_process(open_and_match, saved)
        file_mb = saved.stat().st_size / 2**20
    harness.say(
        f"{described}, built in {cpu_s:.1f} CPU s. Processes share its file of {file_mb:.0f} MB, "
        f"and each adds {private_mb:.0f} MB of its own."
    )
    harness.target("two million edges: peak memory to build, MB", peak_mb, at_most=2000)
    harness.target("two million edges: open and match a trip, s", open_s, at_most=1)
    harness.target("two million edges: share of that trip matched", share, at_least=1)


def main():
    odograph.matching.warm_up()
    prepare_porto()
    large_network()
