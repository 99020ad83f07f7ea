"""The main job through HTTP, on real data: routes, labels and absorption probabilities."""

import numpy as np
import pandas as pd

from app.embedded.servers import running_servers
from benchmarks.harness import DATA, target
from odograph.geo import distances_m
from tests.service.harness import new_fleet, serving

JUMPY_TRIP = "poli-alonso-20231229"


def main():
    with serving() as server:
        running_servers(server.data_dir).adopt()
        for check in (porto, ved, polidriving):
            with new_fleet(server) as fleet:
                check(fleet)


def labelled_share(fleet, trips):
    firsts = (fleet.json(f"/v1/trajectories/{t['id']}/slices", limit=5)["items"] for t in trips)
    return np.mean([bool(slices) and all(s["label"] for s in slices) for slices in firsts])


def porto(fleet):
    fleet.upload(DATA / "porto/network.osm.pbf", "/v1/networks")
    fleet.upload(DATA / "porto/traces.csv.gz")
    trips = fleet.items("/v1/trajectories")
    routes = (fleet.json(f"/v1/trajectories/{trip['id']}/route")["properties"] for trip in trips)
    routed = np.mean([any(part["matched"] for part in route["parts"]) for route in routes])
    target(f"Porto: of {len(trips):,} trips, those with a route", routed, at_least=0.98)
    target("Porto: those with labelled slices", labelled_share(fleet, trips), at_least=0.98)


def ved(fleet):
    fleet.upload(DATA / "ved/traces.csv.gz")
    trips = fleet.items("/v1/trajectories")[::10]
    target(
        "VED: of every tenth trip, those with labels", labelled_share(fleet, trips), at_least=0.98
    )
    errors, sums = [], []
    for driver in fleet.items("/v1/drivers")[::8]:
        url = f"/v1/drivers/{driver['driver_id']}"
        links = fleet.json(f"{url}/network")["features"]
        moves = pd.DataFrame(link["properties"] for link in links)
        dense = expected_visits(moves)
        for state in sorted(set(moves.from_state))[::25]:
            path = f"{url}/states/{state}/destinations"
            plain = fleet.items(path, chain="plain")
            errors += [abs(item["probability"] - dense.loc[state, item["id"]]) for item in plain]
            sums += [sum(item["probability"] for item in one) for one in (plain, fleet.items(path))]
    target(
        f"VED: of {len(sums)} sums, the furthest from 1", max(abs(np.array(sums) - 1)), at_most=1e-6
    )
    target("VED: the largest difference from a dense solve", max(errors), at_most=1e-6)


def expected_visits(moves):
    """The chain's fundamental matrix, by a dense solve. At a destination it is the absorption."""
    states = sorted({*moves.from_state, *moves.to_state})
    chain = moves.pivot(index="from_state", columns="to_state", values="probability")
    chain = chain.reindex(index=states, columns=states).fillna(0)
    return pd.DataFrame(np.linalg.inv(np.eye(len(chain)) - chain), states, states)


def polidriving(fleet):
    fixes = pd.read_csv(DATA / "polidriving/traces.csv.gz")
    lat, lon = fixes[fixes.trip_id == JUMPY_TRIP][["lat", "lon"]].to_numpy().T
    naive_km = distances_m(lat[:-1], lon[:-1], lat[1:], lon[1:]).sum() / 1000
    for name, frame in (("with", fixes), ("without", fixes.drop(columns="speed_kmh"))):
        upload = fleet.upload(frame)
        (trip,) = fleet.items("/v1/trajectories", trip_id=JUMPY_TRIP)
        km = trip["distance_m"] / 1000
        label = f"km of a trip whose jumps sum naively to {naive_km:,.0f} km, {name} speeds"
        target(label, km, at_least=92, at_most=104)
        fleet.result(fleet.delete(f"/v1/uploads/{upload['upload_id']}"))
