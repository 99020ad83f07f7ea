"""Does a talk seem to help when nothing was said, and does it show when a driver really changes?"""

import numpy as np
import pandas as pd

import odograph
from benchmarks.harness import DATA, table, target
from odograph.scoring import assessments, summarise
from odograph.scoring.cards import summed
from odograph.scoring.change import net_changes
from odograph.simulation import grid_ways, simulate_fleet

WEEK = pd.Timedelta(weeks=1)
HEADER = ["Talks", "Plain gain", "Net gain", "Improved", "Worsened"]


def ledger(source):
    return pd.concat([found.frame() for _, found in assessments(source)], ignore_index=True)


def between(trips, since, until):
    return trips[(trips["start"] >= since) & (trips["start"] < until)]


def effects(trips, day, coached, weeks_after):
    periods = (day - 4 * WEEK, day), (day, day + weeks_after * WEEK)
    before, after = (summed(between(trips, *period), "driver_id") for period in periods)
    return net_changes(before, after, coached=coached).reindex(coached).dropna(subset="points")


def pretended(trips, weeks_judged, weeks_after):
    """Each Monday, the three worst of the last weeks get a talk that never took place."""
    found = []
    for monday in pd.date_range(*trips["start"].agg(["min", "max"]), freq="W-MON", normalize=True):
        cards = summarise(between(trips, monday - weeks_judged * WEEK, monday)).query("ranked")
        worst = cards.set_index("driver_id")["score"].nsmallest(3)
        found.append(effects(trips, monday, worst.index, weeks_after).assign(before=worst))
    return pd.concat(found).dropna(subset="points")


def figures(found):
    gains = (found["after"] - found["before"]).mean(), found["points"].mean()
    shares = ((found["verdict"] == verdict).mean() for verdict in ("improved", "worsened"))
    return [len(found), *(f"{gain:+.1f}" for gain in gains), *(f"{s:.1%}" for s in shares)]


def real_drivers(trips):
    rows, names = [], trips["driver_id"].unique()
    dozen = trips[
        trips["driver_id"].isin(np.random.default_rng(0).choice(names, 12, replace=False))
    ]
    for fleet, judged, after in ((trips, 1, 1), (trips, 1, 4), (trips, 4, 4), (dozen, 1, 4)):
        found, size = pretended(fleet, judged, after), fleet["driver_id"].nunique()
        rows.append([size, judged, after, *figures(found)])
        name = f"ved, {size} cars, worst of {judged} weeks, {after} after: share improved"
        target(name, (found["verdict"] == "improved").mean(), at_most=0.1)
    table("Pretended talks on ved", ["Cars", "Weeks judged", "Weeks after", *HEADER], rows)


def simulated_trips(seed, interval_s):
    """Three aggressive and two normal drivers of twenty turn calm after four weeks."""
    ways, calmed = grid_ways(seed=seed), [f"car-{number:02}" for number in (1, 3, 4, 8, 13)]
    fixes = simulate_fleet(
        ways, drivers=20, days=56, interval_s=interval_s, distance_m=2000, seed=seed,
        calm_from=dict.fromkeys(calmed, 28),
    )  # fmt: skip
    styles = pd.Series(fixes.attrs["styles"])[calmed]
    fixes = fixes if interval_s < 15 else fixes.drop(columns="speed_kmh")
    return ledger(odograph.read_trajectories(fixes)), styles


def simulated_drivers(seeds=range(5)):
    rows, day = [], pd.Timestamp("2024-06-03", tz="UTC")
    for interval_s in (3, 15):
        fleets = [simulated_trips(seed, interval_s) for seed in seeds]
        for weeks in (1, 4):
            found = pd.concat(
                effects(trips, day, styles.index, weeks).join(styles.rename("style"))
                for trips, styles in fleets
            )
            rows += ([interval_s, weeks, was, *figures(own)] for was, own in found.groupby("style"))
            shown = found.query("style == 'aggressive'")["verdict"] == "improved"
            name = f"simulated, {interval_s} s, {weeks} weeks after: share of the calmed improved"
            target(name, shown.mean(), at_least=0.8)
    table("Simulated drivers who turn calm", ["Interval", "Weeks after", "Were", *HEADER], rows)


def main():
    real_drivers(ledger(odograph.read_trajectories(DATA / "ved" / "traces.csv.gz")))
    simulated_drivers()
