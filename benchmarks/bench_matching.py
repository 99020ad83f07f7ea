"""Map matching beside Valhalla, OSRM and fastmm: our one setting against each peer's best.

    python -m benchmarks.bench_matching [--ours] [PART ...]

The parts are those of `PARTS`, by default all. `--ours` leaves the peers out.
"""

import argparse
from collections import defaultdict
from functools import partial
from importlib.metadata import version
from statistics import geometric_mean, mean
from typing import NamedTuple

import numpy as np

import odograph.matching
from benchmarks import harness
from benchmarks import matching_sets as sets
from benchmarks.peers import PEERS
from benchmarks.peers.base import least_cpu
from odograph.matching import MatchFlag
from odograph.ragged import Ragged
from odograph.trajectories import Trajectories

OURS = "odograph"
LEAD, LEAD_ON_REAL = 3, 4  # times the fastest peer's speed, on every row


class DataSet(NamedTuple):
    cases: object
    intervals_s: tuple = (None,)  # thinned to each of these; None is as recorded
    tolerance_m: float = 1.0
    real: bool = True


SETS = {
    "kubicka": DataSet(sets.kubicka, (1, 15, 30)),
    "porto": DataSet(partial(sets.city, "porto")),
    "chicago": DataSet(partial(sets.city, "chicago")),
    "athens": DataSet(partial(sets.city, "athens")),
    # Its true positions are in a lane, beside the centre line that matchers report.
    "sumo_fleet": DataSet(sets.sumo_fleet, (1, 15, 30), tolerance_m=8.0, real=False),
    "simulated": DataSet(sets.simulated, (1, 5, 15, 30, 60), real=False),
}
REAL = ("kubicka", "porto", "chicago", "athens", "threads", "online")
SIMULATED = ("sumo_fleet", "simulated")
PARTS = REAL + SIMULATED


class Tally:
    """One matcher's work at one setting, on one set at one interval."""

    def __init__(self):
        self.fixes, self.cpu_s, self.mismatches = 0, 0.0, []


def our_runs(extract):
    """Name and setting, and a function from trips to lazy readings of routes and CPU seconds."""
    roads = odograph.read_roads(extract)

    def run(trips):
        matched, cpu_s = least_cpu(lambda: odograph.match(roads, trips, threads=1))
        return [our_routes(matched)], cpu_s

    yield (OURS, "default"), run


def our_routes(matched):
    routes = [[] for _ in range(len(matched))]
    for (trip, _), part in matched.routes().groupby(["trajectory", "part"]):
        routes[trip].append(part[["lat", "lon"]].to_numpy())
    yield from routes


def peer_runs(extract):
    def run(peer, trips):
        answers, cpu_s = peer.match_all(trips)
        return [map(reading, answers) for reading in peer.readings()], cpu_s

    for kind in PEERS:
        peer = kind(extract)
        for setting in peer.SETTINGS:
            yield (peer.PACKAGE, setting), partial(run, peer.use(setting))


def measure(name, contenders):
    """For each interval: each matcher's best fixes per CPU second, and its least mismatch in %."""
    data, score_route = SETS[name], harness.scorer("score_routes").score_route
    tallies = defaultdict(Tally)
    for case in data.cases():
        thinned = {
            f"{name} {step} s" if step else name: sets.thin(case.trips, step or 0)
            for step in data.intervals_s
        }
        for runs in contenders:
            for matcher, run in runs(case.extract):
                for label, trips in thinned.items():
                    readings, cpu_s = run(trips)
                    for reading, routes in enumerate(readings):
                        tally = tallies[label, *matcher, reading]
                        tally.fixes += trips.fixes.rows
                        tally.cpu_s += cpu_s
                        tally.mismatches += [
                            score_route([truth], route, data.tolerance_m).mismatch
                            for truth, route in zip(case.truth or (), routes, strict=False)
                        ]
    rates, mismatches = defaultdict(dict), defaultdict(dict)
    for (label, matcher, *_), tally in tallies.items():
        rates[label][matcher] = max(rates[label].get(matcher, 0), tally.fixes / tally.cpu_s)
        if tally.mismatches:
            per_cent = 100 * mean(tally.mismatches)
            mismatches[label][matcher] = min(mismatches[label].get(matcher, np.inf), per_cent)
    return rates, mismatches


def show(title, results, form, best):
    """A row for each set and interval, which ends with ours over the best peer's."""
    if not results:
        return
    matchers = list(next(iter(results.values())))
    rows = []
    for label, row in results.items():
        ratio = f"{row[OURS] / peers_best(row, best):.2f}" if len(matchers) > 1 else "-"
        rows.append([label, *map(form.format, row.values()), ratio])
    names = [name if name == OURS else f"{name} {version(name)}" for name in matchers]
    harness.table(title, ["", *names, "Over the best peer's"], rows)


def peers_best(row, best):
    return best(value for matcher, value in row.items() if matcher != OURS)


def judge_speed(rates):
    of_real = []
    for label, row in rates.items():
        ratio, real = row[OURS] / peers_best(row, max), SETS[label.split()[0]].real
        lead = LEAD_ON_REAL if real else LEAD
        harness.target(f"{label}: speed over the fastest peer's", ratio, at_least=lead)
        if real:
            of_real.append(ratio)
    if len(of_real) == sum(len(data.intervals_s) for data in SETS.values() if data.real):
        harness.target("speed ratio, geometric mean", geometric_mean(of_real), at_least=8)


def judge_accuracy(mismatches):
    for name in SETS:
        rows = {label: row for label, row in mismatches.items() if label.split()[0] == name}
        for label, row in rows.items():
            harness.target(f"{label}: mismatch, %", row[OURS], at_most=peers_best(row, min))
        if name == "kubicka" and rows:
            ours = sum(row[OURS] for row in rows.values())
            ratio = ours / sum(peers_best(row, min) for row in rows.values())
            harness.target("kubicka: mean mismatch over the best peer's", ratio, at_most=0.8)


def threads():
    (case,) = sets.city("porto")
    roads, trips = odograph.read_roads(case.extract), Trajectories.concat([case.trips] * 4)
    wall_s = {1: np.inf, 2: np.inf}
    for count in (1, 2) * 4:
        _, seconds = harness.timed(partial(odograph.match, roads, trips, threads=count))
        wall_s[count] = min(wall_s[count], seconds)
    harness.target("two threads over one", wall_s[1] / wall_s[2], at_least=1.8)


def online():
    """Fixes go in one at a time. One agrees if it is on the same way, in the same direction."""
    (porto,), (chicago,) = sets.city("porto"), sets.city("chicago")
    samples = {
        "porto": [porto._replace(trips=sets.every(porto.trips, 8))],
        "chicago": [chicago._replace(trips=sets.every(chicago.trips, 20))],
        "kubicka": list(sets.kubicka())[::3],
    }
    for name, cases in samples.items():
        agree = []
        for case in cases:
            roads = odograph.read_roads(case.extract)
            batch = odograph.match(roads, case.trips).fixes
            trips = (case.trips.take([trip]) for trip in range(len(case.trips)))
            live = Ragged.concat([fix_by_fix(roads, trip).fixes for trip in trips])
            same_direction = (batch["flags"] ^ live["flags"]) & MatchFlag.BACKWARD == 0
            agree.append((batch["way_id"] == live["way_id"]) & same_direction)
        harness.target(
            f"{name}: online agrees with batch", np.concatenate(agree).mean(), at_least=0.998
        )


def fix_by_fix(roads, trip):
    matcher, pieces = odograph.OnlineMatcher(roads), []
    for row in range(trip.fixes.rows):
        fix = {name: column[row : row + 1] for name, column in trip.fixes.columns.items()}
        pieces.append(matcher.push(Trajectories(trip.trips, Ragged([0, 1], fix))))
    return odograph.matching.join([piece for piece in [*pieces, matcher.finish()] if piece])


def main(parts=REAL, contenders=(our_runs, peer_runs)):
    odograph.matching.warm_up()
    rates, mismatches = {}, {}
    for name in (part for part in parts if part in SETS):
        own_rates, own_mismatches = measure(name, contenders)
        rates |= own_rates
        mismatches |= own_mismatches
    show("Fixes per CPU second", rates, "{:,.0f}", max)
    show("Mean route mismatch, %", mismatches, "{:.2f}", min)
    if peer_runs in contenders:
        judge_speed(rates)
        judge_accuracy(mismatches)
    if "threads" in parts:
        threads()
    if "online" in parts:
        online()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", metavar="PART", choices=PARTS)
    parser.add_argument("--ours", action="store_true", help="leave the peers out")
    arguments = parser.parse_args()
    main(arguments.parts or PARTS, (our_runs,) if arguments.ours else (our_runs, peer_runs))
