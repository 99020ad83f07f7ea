"""Ceilings against limits that were hidden, on real driving, and our tables against the law."""

import json

import numpy as np
import pandas as pd

import odograph
from benchmarks import harness
from benchmarks.harness import DATA
from odograph.fixes import VEHICLE_TYPES
from odograph.roads.laws import Kind, laws
from odograph.roads.limits import CEILING
from odograph.roads.maxspeed import implicit_limits, parse_value

TOWNS = ("us-portland", "de-heidelberg", "gb-rutland", "pt-porto")
OTHERS = (
    "ann-arbor-junctions",
    "baltimore",
    "helsinki",
    "liechtenstein",
    "monaco",
    "north-bayreuth",
)
# Our kinds of road, and the reference's names for them, the closest first.
KINDS = {
    Kind.HOME_ZONE: ["living street"],
    Kind.STREET: ["residential district", "urban road which is not numbered", "urban"],
    Kind.LOCAL: ["urban"],
    Kind.RURAL: ["rural"],
    Kind.MOTORWAY: ["motorway"],
}
MODES = {"truck": ["hgv"], "bus": ["bus", "coach"], "van": ["goods"]}


def hidden_limits():
    score = harness.scorer("score_limits").score
    scores = {name: score(DATA / f"osm/{name}.osm.pbf") for name in TOWNS + OTHERS}
    table = pd.DataFrame(scores).T * [100, 100, 1]
    header = ["", "Covered, %", "Safe, %", "Slack, km/h"]
    harness.table("Hidden limits", header, table.round(1).itertuples())
    towns = table.loc[list(TOWNS)]
    harness.target("hidden limits: covered, %", towns.covered.mean(), at_least=85)
    harness.target("hidden limits: safe, %", towns.safe.mean(), at_least=98)
    harness.target("hidden limits: safe in the worst town, %", towns.safe.min(), at_least=95)
    harness.target("hidden limits: slack, km/h", towns.slack.mean(), at_most=15)


def matched_on(roads, traces):
    trips = odograph.read_trajectories(DATA / traces / "traces.csv.gz")
    return odograph.match(odograph.read_roads(DATA / roads), trips)


def porto():
    matched = matched_on("porto/network.osm.pbf", "porto")
    edges, driven_m = matched.edges, matched.distance_m.sum()
    limited = 100 * edges["length_m"][edges["limit_mps"] > 0].sum() / driven_m
    inferred = 100 * edges["length_m"][edges["limit_source"] == CEILING].sum() / driven_m
    harness.say(f"{inferred:.1f} % of the distance that Porto's taxis drive has a ceiling.")
    harness.target("Porto: distance with a limit or a ceiling, %", limited, at_least=90)
    too_fast = np.count_nonzero(edges["speed_mps"] * 3.6 > 200)
    harness.target("Porto: edges driven at over 200 km/h", too_fast, at_most=0)


def calm_drivers():
    events = odograph.find_events(matched_on("osm/north-bayreuth.osm.pbf", "sumo_fleet")).frame()
    style = pd.read_csv(DATA / "sumo_fleet/drivers.csv", dtype=str).set_index("vehicle_id")["type"]
    styles = events.vehicle_id[events.limit_source == "inferred"].map(style)
    harness.say(f"Simulated drivers' events over a ceiling: {styles.value_counts().to_dict()}")
    harness.target("calm drivers' events over a ceiling", (styles == "calm").sum(), at_most=0)


def against_the_law():
    """Where one of our figures is below the reference's, a lawful driver could be accused."""
    text = (DATA / "legal/legal_default_speeds.json").read_text(encoding="utf-8")
    reference = json.loads(text)["speedLimitsByCountryCode"]

    def legal_mps(region, road, modes=("",)):
        tags = next((r["tags"] for r in reference.get(region, ()) if r.get("name") == road), {})
        values = (tags.get(f"maxspeed:{mode}".rstrip(":"), "") for mode in modes)
        return np.fmax.reduce([parse_value(value, {}).mps for value in values])

    ours, table = [], laws()  # (what, our figure, the reference's)
    for code, limit in implicit_limits().items():
        region, road = code.upper().split(":")[0], code.split(":")[1].replace("_", " ")
        ours.append((code, limit.mps, legal_mps(region, road)))
    for name, row in table.regions.items():
        region = _state_code(name) if "/" in name else name
        for kind, names in KINDS.items():
            road = next((name for name in names if legal_mps(region, name) > 0), names[-1])
            car_mps = table.highest_mps[row, kind]
            ours.append((f"{name} {road}", car_mps, legal_mps(region, road)))
            for vehicle, modes in MODES.items():
                own_mps = table.vehicle_mps[row, kind, VEHICLE_TYPES.index(vehicle)]
                theirs = np.minimum(legal_mps(region, road, modes), car_mps)
                ours.append((f"{name} {road}, {vehicle}", own_mps, theirs))
    compared = [(what, 3.6 * a, 3.6 * b) for what, a, b in ours if not np.isnan(a + b)]
    lower = [(what, round(a), round(b)) for what, a, b in compared if a < b - 0.5]
    harness.say(f"{len(compared)} figures were compared. Below the reference, in km/h: {lower}")
    harness.target("figures below the legal reference", len(lower), at_most=0)


def _state_code(name):
    """`US-OR` for `US/oregon`."""
    states = """AL AK AZ AR CA CO CT DE DC FL GA HI ID IL IN IA KS KY LA ME MD MA MI MN MS MO MT NE
    NV NH NJ NM NY NC ND OH OK OR PA RI SC SD TN TX UT VT VA WA WV WI WY"""
    names = sorted(region for region in laws().regions if region.startswith("US/"))
    codes = {own: f"US-{code}" for own, code in zip(names, states.split(), strict=True)}
    return (codes | {"AU/northern-territory": "AU-NT"})[name]


def main():
    against_the_law()
    hidden_limits()
    porto()
    calm_drivers()
