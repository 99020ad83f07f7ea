"""A local stand-in for Nominatim, Overpass and Geofabrik."""

import json
import re
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

import shapely

from tests.roads.extracts import xml

QUERY = re.compile(
    r"\[out:xml\]\[timeout:\d+\];\((?P<ways>(?:way\[.*?\]\(.*?\);)+)\)->\.roads;"
    r'\(\.roads;node\(w\.roads\);rel\(bw\.roads\)\["type"~"(?P<types>.*?)"\];\);out body;'
)
PREFACE = '<note>From www.openstreetmap.org.</note>\n<meta osm_base="2024-05-14T00:00:00Z"/>\n'
REMARK = "<remark> runtime error: Query timed out in &quot;recurse&quot; </remark>\n"


class Seen(NamedTuple):
    request: str
    agent: str
    start_s: float
    end_s: float


class Handler(BaseHTTPRequestHandler):
    """Each request uses up one of the server's `faults`: a status, or a kind of body."""

    def answer(self):
        server, url, start_s = self.server, urlsplit(self.path), time.monotonic()
        form = parse_qs(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode())
        fault = server.faults.pop(0) if server.faults else None
        server.asked.set()
        assert server.open.wait(60)
        time.sleep(server.delay_s)
        if isinstance(fault, int) or fault == "html":
            body = "<html><body>The server is probably too busy.</body></html>"
        elif url.path == "/search":
            query = parse_qs(url.query)
            body = json.dumps(server.places.get(query["q"][0], [])[: int(query["limit"][0])])
        elif url.path == "/interpreter":
            body = overpass(form["data"][0], *server.map)
            body = body.replace("</osm>", REMARK + "</osm>") if fault == "remark" else body
        elif url.path == "/index-v1.json":
            body = json.dumps({"features": [region(*item) for item in server.regions.items()]})
        else:
            body = server.extracts[url.path.strip("/").removesuffix("-latest.osm.pbf")]
        body = body.encode() if isinstance(body, str) else body
        body = body[: len(body) // 2] if fault == "half" else body
        request, agent = f"{self.command} {url.path}", self.headers["User-Agent"]
        server.seen.append(Seen(request, agent, start_s, time.monotonic()))
        self.send_response(fault if isinstance(fault, int) else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_GET = do_HEAD = do_POST = answer

    def log_message(self, *_):
        pass


def overpass(query, nodes, ways, relations):
    """What Overpass would select from this map. It knows only the form of query that we send."""
    parts, chosen = QUERY.fullmatch(query), set()
    for key, pattern, bounds in re.findall(r'way\["(.*?)"~"(.*?)"\]\((.*?)\);', parts["ways"]):
        numbers = list(map(float, re.findall(r"[-\d.]+", bounds)))
        corners = list(zip(numbers[::2], numbers[1::2], strict=True))
        area = shapely.Polygon(corners) if "poly" in bounds else shapely.box(*numbers)
        for id, (refs, tags) in ways.items():
            tagged = re.search(pattern, tags.get(key, ""))
            if tagged and area.intersects(shapely.LineString([nodes[ref] for ref in refs])):
                chosen.add(id)
    used = sorted({ref for id in chosen for ref in ways[id][0]})
    turns = [
        (members, tags)
        for members, tags in relations
        if re.search(parts["types"], tags.get("type", "restriction"))
        if any(kind == "way" and ref in chosen for kind, ref, _ in members)
    ]
    text = xml({id: nodes[id] for id in used}, {id: ways[id] for id in sorted(chosen)}, turns)
    return text.replace('<osm version="0.6">\n', f'<osm version="0.6">\n{PREFACE}') + "\n"


def place(shape, importance=0.5):
    """A result of Nominatim's."""
    west, south, east, north = map(str, shape.bounds)
    return {
        "boundingbox": [south, north, west, east],
        "lat": str(shape.centroid.y),
        "lon": str(shape.centroid.x),
        "geojson": shape.__geo_interface__,
        "importance": importance,
    }


def region(name, shape):
    properties = {"name": name, "urls": {"pbf": f"https://example.org/{name}-latest.osm.pbf"}}
    return {"properties": properties, "geometry": shape.__geo_interface__}


@contextmanager
def map_servers(map, places, regions, extracts):
    """`map` is the nodes, ways and relations that `extracts.xml` takes."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.map, server.places, server.regions, server.extracts = map, places, regions, extracts
        server.seen, server.faults, server.delay_s = [], [], 0.0
        server.asked, server.open = threading.Event(), threading.Event()
        server.open.set()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
