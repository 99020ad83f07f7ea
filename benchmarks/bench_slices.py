"""DTRB and the features: `speeding` against simulated truth, yield on real data, and speed."""

import warnings

import numpy as np
import pandas as pd

import odograph
from benchmarks import harness
from benchmarks.harness import DATA
from odograph.feature_extraction import feature_matrix
from odograph.feature_extraction.catalogue import SERIES
from odograph.slicing import SPEEDING_VPEN
from odograph.trajectories import Trajectories

HARSH_MPS2 = 3.5
TSFEL_SLICES = 300


def main():
    speeding()
    porto = odograph.match(
        odograph.read_roads(DATA / "porto/network.osm.pbf"),
        odograph.read_trajectories(DATA / "porto/traces.csv.gz"),
    )
    real_data(porto)
    speed(porto)


def positions_only(trips, every=1):
    fixes = trips.fixes.select(["time_s", "lat", "lon"])
    number = np.arange(fixes.rows) - fixes.offsets[fixes.group]
    return Trajectories(trips.trips, fixes.where(number % every == 0))


def sumo_truth():
    truth = pd.read_csv(DATA / "sumo_fleet/truth.csv.gz")
    times = pd.to_datetime(pd.read_csv(DATA / "sumo_fleet/traces.csv.gz", usecols=["time"]).time)
    vpen = np.minimum(truth.limit_kmh / truth.speed_kmh.clip(lower=1e-9), 1)
    index = pd.MultiIndex.from_arrays([truth.trip_id, times])
    return vpen.where(truth.limit_tagged == 1).set_axis(index)


def agreement(slices, true_vpen):
    """Precision, recall and F1 over windows whose limit is tagged throughout. A null is a no."""
    frame = slices.frame()
    last = true_vpen.index.get_indexer(pd.MultiIndex.from_arrays([frame.trip_id, frame.end]))
    values = true_vpen.to_numpy()
    vpen = np.array(
        [
            values[i + 1 - n : i + 1].mean()
            for i, n in zip(last, frame.samples.tolist(), strict=True)
        ]
    )
    tagged = ~np.isnan(vpen)
    true, found = vpen[tagged] <= SPEEDING_VPEN, frame.speeding.fillna(False).to_numpy(bool)[tagged]
    hits = np.sum(true & found)
    return (
        tagged.sum(),
        hits / found.sum(),
        hits / true.sum(),
        2 * hits / (true.sum() + found.sum()),
    )


def speeding():
    roads = odograph.read_roads(DATA / "osm/north-bayreuth.osm.pbf")
    trips, truth = odograph.read_trajectories(DATA / "sumo_fleet/traces.csv.gz"), sumo_truth()
    inputs = {
        "1 Hz with device speed": (trips, 0.97),
        "1 Hz positions": (positions_only(trips), None),
        "positions 15 s apart": (positions_only(trips, 15), 0.80),
        "positions 30 s apart": (positions_only(trips, 30), None),
    }
    scores = {
        name: agreement(odograph.slices(odograph.match(roads, given)), truth)
        for name, (given, _) in inputs.items()
    }
    rows = [(name, n, *(f"{x:.3f}" for x in rest)) for name, (n, *rest) in scores.items()]
    header = ["Input", "Slices", "Precision", "Recall", "F1"]
    harness.table("Speeding on sumo_fleet (simulated), where the limit is tagged", header, rows)
    for name, (_, least) in inputs.items():
        if least:
            harness.target(f"speeding F1, {name}", scores[name][-1], at_least=least)


def real_data(porto):
    sets = {"porto, matched": porto}
    for name in ("ved", "polidriving"):
        sets[name] = odograph.read_trajectories(DATA / name / "traces.csv.gz")
        sets[f"{name}, positions"] = positions_only(sets[name])
    rows = []
    for name, source in sets.items():
        slices = odograph.slices(source)
        peak_mps2 = np.nanmax(np.abs(slices.series["acceleration_mps2"]), axis=1)
        shares = slices.table.lengths > 0, slices.table["speed_source"], peak_mps2 > HARSH_MPS2
        dropped = ", ".join(f"{why} {count}" for why, count in slices.dropped.items() if count)
        rows.append((name, len(slices), *(f"{np.mean(x):.2%}" for x in shares), dropped))
    header = [
        "Data",
        "Slices",
        "Trips with any",
        "Device speed",
        f"Over {HARSH_MPS2} m/s²",
        "Dropped",
    ]
    harness.table("Slices of real drives", header, rows)
    share = np.mean(odograph.slices(porto).table.lengths > 0)
    harness.target("share of Porto trips with slices", share, at_least=0.98)


def tsfel_seconds_a_slice(slices):
    """TSFEL's own functions called directly, which is far quicker than through its extractor."""
    import tsfel

    shared = [
        tsfel.calc_min,
        tsfel.calc_max,
        tsfel.calc_mean,
        tsfel.calc_median,
        tsfel.hist_mode,
        tsfel.calc_std,
        tsfel.pk_pk_distance,
        tsfel.skewness,
        tsfel.kurtosis,
        tsfel.entropy,
        tsfel.zero_cross,
        tsfel.slope,
        tsfel.distance,
        tsfel.abs_energy,
    ]
    rows = np.flatnonzero(slices.table["samples"] == 32)[:TSFEL_SLICES]
    series = [x for _, column, _ in SERIES for x in slices.series[column][rows].astype(float)]
    with warnings.catch_warnings(action="ignore"):
        seconds = harness.cpu_seconds(lambda: [f(x) for x in series for f in shared], repeats=2)
    return seconds / len(rows), len(shared) * len(SERIES)


def speed(porto):
    from benchmarks.peers import porto_fixes_per_cpu_second

    slices = odograph.slices(porto)
    dtrb_s = harness.cpu_seconds(lambda: odograph.slices(porto), repeats=5)
    features_s = harness.cpu_seconds(lambda: feature_matrix(slices), repeats=5)
    tsfel_s, shared = tsfel_seconds_a_slice(slices)
    peer_s, ours_s = porto.fixes.rows / porto_fixes_per_cpu_second(), dtrb_s + features_s
    costs_s = {
        "DTRB": dtrb_s,
        "138 features": features_s,
        "Both": ours_s,
        f"TSFEL, the {shared} shared features": tsfel_s * len(slices),
        "Fastest peer, matching": peer_s,
    }
    rows = [(name, f"{s:.3f}", f"{1e6 * s / len(slices):.1f}") for name, s in costs_s.items()]
    harness.table(f"Porto, {len(slices):,} slices", ["Work", "CPU s", "µs a slice"], rows)
    harness.target("times as fast as TSFEL", tsfel_s * len(slices) / ours_s, at_least=100)
    harness.target("CPU over the fastest peer's to match", ours_s / peer_s, at_most=0.1)
