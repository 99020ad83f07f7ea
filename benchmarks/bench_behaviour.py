"""Behaviour models: our clusters beside the paper's, two-step's recovery, and abnormal shares."""

import numpy as np
import pandas as pd
from sklearn.cluster import Birch
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import odograph
from benchmarks import harness
from benchmarks.harness import DATA
from odograph.behaviour import MEASURES, BehaviourModel, TwoStep
from odograph.behaviour.words import flicker, sequence
from odograph.feature_extraction import feature_matrix
from odograph.ragged import Ragged
from odograph.scoring.verdicts import judge_slices
from odograph.slicing import SliceParams

# Clusters, the smallest one's share, and the silhouette, from the paper's figures 9 to 12.
PAPER = ("4, 4.2%, 0.6", "4, 8.1%, 0.9", "8, 3.4%, 1.0", "3 or 5, -, 0.3")
STYLES = ("calm", "normal", "aggressive")


def main():
    real = {name: real_trips(name) for name in ("athens", "porto", "ved")}
    beside_the_paper(real)
    recovery()
    simulated_styles()
    real |= {
        "porto, no roads": real["porto"].trajectories,
        "polidriving": real_trips("polidriving"),
    }
    sliced = {name: odograph.slices(trips) for name, trips in real.items()}
    real_labels(sliced)
    speed(sliced["ved"])


def real_trips(name):
    trips = odograph.read_trajectories(DATA / name / "traces.csv.gz")
    network = DATA / name / "network.osm.pbf"
    return odograph.match(odograph.read_roads(network), trips) if network.exists() else trips


def beside_the_paper(real):
    rows = [("the paper's trucks", "", *PAPER)]
    for name, trips in real.items():
        # A slice at each of VED's million fixes would be five times what a model samples.
        for preset, every in (("default", 1), ("paper", 5 if name == "ved" else 1)):
            some = trips.take(np.arange(0, len(trips), every))
            slices = odograph.slices(some, SliceParams.preset(preset))
            features = feature_matrix(slices)
            report = BehaviourModel(preset=preset).fit(slices, features).report(slices, features)
            cells = [
                f"{c.k}, {c.smallest_share:.1%}, {c.silhouette:.2f} ({c.shuffled_silhouette:.2f})"
                for c in (report.kmeans, *report.levels)
            ]
            rows.append((f"{name}, {preset}", f"{len(slices):,}", *cells))
    title = "Clusters, the smallest one's share, silhouette (with inputs shuffled)"
    harness.table(title, ("data, preset", "slices", "K-Means", "TSL1", "TSL2", "TSL3"), rows)


def planted(seed):
    """2 to 8 normal groups 6 SD apart, with categories that follow them closely or not at all."""
    rng = np.random.default_rng(seed)
    k, d, n = 2 + seed % 7, rng.integers(2, 6), rng.choice([500, 3000])
    centres = np.empty((0, d))
    while len(centres) < k:
        centre = rng.uniform(0, 10 * k ** (1 / d), d)
        if (np.linalg.norm(centres - centre, axis=1) > 6).all():
            centres = np.vstack([centres, centre])
    group = rng.choice(k, n, p=rng.dirichlet(np.full(k, 8)))
    frame = pd.DataFrame(centres[group] + rng.normal(size=(n, d))).add_prefix("x")
    for name in ("a", "b"):
        follows = rng.random(n) < rng.choice([0, 0.8, 1])
        frame[name] = pd.Categorical(
            np.where(follows, rng.permutation(k)[group] % 4, rng.integers(0, 4, n))
        )
    return frame, group


def recovery():
    found = {"TwoStep": [], 'TwoStep(preset="paper")': [], "Birch, told k": []}
    same = []
    for seed in range(1000, 1042):
        frame, group = planted(seed)
        k, numbers = group.max() + 1, pd.get_dummies(frame).astype(float)
        labellings = (
            TwoStep().fit_predict(frame),
            TwoStep(preset="paper").fit_predict(frame),
            Birch(n_clusters=k, threshold=2).fit_predict(numbers),
        )
        for scores, labels in zip(found.values(), labellings, strict=True):
            scores.append((labels.max() + 1 == k, adjusted_rand_score(group, labels)))
        order = np.argsort(group)
        same.append((TwoStep().fit_predict(frame.iloc[order]) == labellings[0][order]).all())
    means = {name: np.mean(scores, axis=0) for name, scores in found.items()}
    rows = [(name, f"{right:.0%}", f"{rand:.3f}") for name, (right, rand) in means.items()]
    harness.table("Planted groups in 42 mixed tables", ("", "k right", "adjusted Rand"), rows)
    harness.target("two-step: share with k right", means["TwoStep"][0], at_least=0.95)
    harness.target("two-step: adjusted Rand index", means["TwoStep"][1], at_least=0.98)
    harness.target("two-step: share unchanged by sorting the rows", np.mean(same), at_least=1)


def simulated_styles():
    folder = DATA / "sumo_fleet"
    traces, truth = (pd.read_csv(folder / f"{name}.csv.gz") for name in ("traces", "truth"))
    style = pd.read_csv(folder / "drivers.csv", index_col="vehicle_id")["type"]
    roads = odograph.read_roads(DATA / "osm" / "north-bayreuth.osm.pbf")
    positions, sparse = traces.drop(columns="speed_kmh"), truth["seq"] % 15 == 0
    noisy = positions.assign(**{c: truth[c] + 3 * (traces[c] - truth[c]) for c in ("lat", "lon")})
    inputs = {
        "1 Hz": traces,
        "1 Hz positions": positions,
        "15 s positions": positions[sparse],
        "15 s, noise tripled": noisy[sparse],
    }
    shares, rows = {}, []
    for name, frame in inputs.items():
        trips = odograph.read_trajectories(frame)
        for ground, source in (("roads", odograph.match(roads, trips)), ("no roads", trips)):
            slices = odograph.slices(source)
            labels = BehaviourModel().fit(slices).label(slices)
            styles = labels["vehicle_id"].map(style)
            share = shares[name, ground] = labels["abnormal"].fillna(False).groupby(styles).mean()
            shared = adjusted_mutual_info_score(styles, labels["tsl1"])
            rows.append((name, ground, *(f"{share[s]:.2%}" for s in STYLES), f"{shared:.3f}"))
    header = ("input", "", *STYLES, "TSL1's mutual information with style")
    harness.table("Abnormal slices of simulated drivers", header, rows)
    calm, _, aggressive = shares["1 Hz", "roads"][list(STYLES)]
    harness.target("aggressive drivers' abnormal share", aggressive, at_least=0.1)
    harness.target("that share over the calm drivers'", aggressive / calm, at_least=10)
    for ground in ("roads", "no roads"):
        rise = shares["15 s, noise tripled", ground] - shares["15 s positions", ground]
        name = f"points that tripled noise adds to the calm share, {ground}"
        harness.target(name, 100 * rise["calm"], at_most=1)


def real_labels(sliced):
    rows, agreement = [], []
    for name, slices in sliced.items():
        model = BehaviourModel().fit(slices)
        observed = model.observe(slices)
        labels = model.assign(observed)
        verdicts = judge_slices(slices)
        judged = (verdicts["obstacles"] == 0).mean(axis=0)
        shares = zip(verdicts["exceeded"].mean(axis=0), judged, strict=True)
        raw = labels.assign(**sequence(observed, 0))
        rows.append(
            (
                name,
                f"{np.mean(verdicts['anomaly_score'] >= 1):.2%}",
                *(f"{over:.2%} ({seen:.0%})" for over, seen in shares),
                f"{flicker(labels):.1%} ({flicker(raw):.1%})",
                f"{np.mean(model.cascade.words(0)[labels['tsl1']] == raw['label']):.0%}",
            )
        )
        agreement.append(live_agreement(model, observed, labels))
    header = ("data", "abnormal", *MEASURES, "flicker (unsequenced)", "word is TSL1's name")
    harness.table("Real driving: share of slices flagged (and judged)", header, rows)
    harness.target(
        "labels that a feed of one slice at a time repeats", min(agreement), at_least=0.95
    )


def live_agreement(model, observed, labels):
    """Over the first 40 slices of up to 300 trips."""
    some = np.arange(min(len(observed), 300))
    observed, labels = observed.take(some), labels.take(some)
    number = np.arange(observed.rows) - observed.offsets[observed.group]
    last, same = None, []
    for step in range(40):
        last = model.assign(observed.where(number == step), after=last)
        same.append(last["label"] == labels["label"][number == step])
    return np.concatenate(same).mean()


def speed(slices):
    features = feature_matrix(slices)
    model = BehaviourModel()
    once = model.observe(slices, features)
    observed = Ragged.concat([once] * 3)
    timed = {
        "observed": (len(slices), lambda: model.observe(slices, features)),
        "fit": (observed.rows, lambda: model.fit_observed([observed])),
        "label": (observed.rows, lambda: model.assign(observed)),
    }
    rows = [
        (name, f"{n:,}", f"{harness.cpu_seconds(call, 2):.2f}") for name, (n, call) in timed.items()
    ]
    harness.table("Cost, on VED's slices", ("", "slices", "CPU s"), rows)
