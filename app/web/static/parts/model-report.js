// What a behaviour model found: its clusters, figures and features, and what it could judge.

import { shareBar, stack } from "../charts/bars.js";
import { get } from "../lib/api.js";
import { LABELS } from "../lib/colours.js";
import { h } from "../lib/dom.js";
import { finePercent, number, percent, speed, UNKNOWN, words } from "../lib/format.js";
import { card, empty, legend, stats } from "../ui/blocks.js";
import { toggle } from "../ui/controls.js";
import { later } from "../ui/loading.js";
import { table } from "../ui/table.js";

const PLOTS = {
  silhouettes: "Silhouettes",
  clusters: "Clusters",
  features: "Features",
  slices: "Slices",
  transitions: "Transitions",
};

const OBSTACLES = {
  too_sparse: "fixes too far apart",
  poor_gps: "poor GPS",
  no_limit: "no known limit",
  nothing_comparable: "nothing to compare with",
};

const FEATURES_SHOWN = 10;
const ROUNDING = 1e-4;

export async function modelReport(path) {
  const found = await get(`${path}/report`);
  const times = Object.keys(LABELS).map((label) => [
    words(label),
    found.labels.time_shares[label] ?? 0,
    LABELS[label],
  ]);
  const clusterings = [...found.levels, found.kmeans];
  return [
    stats(
      ["Slices examined", number(found.slices), "a sample, taken once"],
      ["Abnormal", finePercent(found.abnormal_share), "of slices"],
      ["Clusters", found.levels.map((level) => level.k).join(" · "), "at each level"],
      ["Flicker", finePercent(found.labels.flicker), "differ from both neighbours"],
    ),
    card(
      "How the time is spent",
      {},
      stack(times),
      legend(times.map(([name, share, colour]) => [`${name} ${percent(share)}`, colour])),
    ),
    h(
      ".split",
      chooser(
        "Clusters",
        "Each level builds on the one before it.",
        Object.fromEntries(
          clusterings.map((one, k) => [k, one.name.toUpperCase().replace("KMEANS", "K-means")]),
        ),
        (k) => clusters(clusterings[k]),
      ),
      card(
        "What could be judged",
        { note: "Shares of all slices." },
        table(MEASURES, found.measures),
      ),
    ),
    h(
      ".split.top",
      chooser("Figures", "Their speeds are in km/h.", PLOTS, (plot) =>
        figure(`${path}/plots/${plot}`, PLOTS[plot]),
      ),
      card(
        "The most telling features",
        { note: "Ranked on these slices. The model uses only those that it was given." },
        table(FEATURES, found.feature_rankings.slice(0, FEATURES_SHOWN)),
      ),
    ),
  ];
}

function chooser(title, note, choices, make) {
  const [first] = Object.keys(choices);
  const body = later(() => make(first));
  return card(
    title,
    { note, actions: toggle(title, choices, first, (choice) => body.load(() => make(choice))) },
    body,
  );
}

async function figure(src, name) {
  const image = h("img.plot", { src, alt: `Figure: ${name}` });
  const drawn = await image.decode().then(
    () => true,
    () => false,
  );
  return drawn
    ? h("a", { href: src, title: "Open at full size" }, image)
    : empty("This figure could not be drawn");
}

const clusters = ({ clusters, silhouette, shuffled_silhouette }) => [
  table(CLUSTERS, clusters),
  silhouette !== null &&
    h(
      "small",
      `Silhouette ${number(silhouette, 2)}, against ${number(shuffled_silhouette, 2)} on shuffled inputs. Only the gap between them is evidence of structure.`,
    ),
];

const CLUSTERS = [
  { name: "Cluster", cell: (cluster) => words(cluster.name) },
  { name: "Share", look: "wide", cell: (cluster) => shareBar(cluster.share) },
  { name: "Mean speed", look: "number", cell: (cluster) => speed(cluster.mean_speed_kmh) },
  {
    name: "Over the limit",
    look: "number extra",
    cell: (cluster) => percent(cluster.speeding_share),
  },
];

const obstacles = (measure) =>
  Object.entries(measure.not_measurable)
    .filter(([, share]) => share)
    .sort((a, b) => b[1] - a[1]);

const judged = (measure) => {
  const left = obstacles(measure).reduce((share, [, blocked]) => share - blocked, 1);
  return left > ROUNDING ? left : 0;
};

const MEASURES = [
  {
    name: "Measure",
    cell: (one) => [
      words(one.measure),
      h(
        "small",
        obstacles(one)
          .slice(0, 1)
          .map(([why, share]) => `${percent(share)}: ${OBSTACLES[why]}`),
      ),
    ],
  },
  { name: "Judged", look: "wide", cell: (one) => shareBar(judged(one)) },
  {
    name: "Abnormal",
    look: "number",
    cell: (one) => (judged(one) ? finePercent(one.abnormal_share) : UNKNOWN),
  },
];

const FEATURES = [
  { name: "Feature", cell: ({ feature }) => h("code", feature) },
  { name: "Merit", look: "wide", cell: ({ score }) => shareBar(score) },
  { name: "Used", look: "number", cell: ({ used }) => (used ? "Yes" : "No") },
];
