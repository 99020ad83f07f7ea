// What a behaviour model found: its clusters, figures and features, and what it could judge.

import { shareBar, stack } from "../charts/bars.js";
import { get, getAll, getFile, Problem } from "../lib/api.js";
import { LABELS } from "../lib/colours.js";
import { h } from "../lib/dom.js";
import { finePercent, inUnits, number, percent, speed, UNKNOWN, words } from "../lib/format.js";
import { chosen } from "../lib/links.js";
import { pageSignal } from "../lib/visit.js";
import { card, legend, stats } from "../ui/blocks.js";
import { addressToggle } from "../ui/controls.js";
import { later, REPLACED } from "../ui/loading.js";
import { table } from "../ui/table.js";
import { glossary } from "./analysis.js";

// The service's other figures show what the tables here do, by the features' codes.
const PLOTS = { transitions: "Transitions", silhouettes: "Silhouettes", slices: "Slices" };
const FEATURE_LISTS = { used: "Used", telling: "Most telling" };

const OBSTACLES = {
  too_sparse: "fixes too far apart",
  poor_gps: "poor GPS",
  no_limit: "no known limit",
  nothing_comparable: "nothing to compare with",
};

const FAMILIES = {
  Haralick: "Of how one second's value follows another's",
  "run-length": "Of how long a value is held",
};

const TERMS = [
  ["Slice", "Up to 32 seconds of one trip."],
  [
    "Label",
    "How the vehicle moved in a slice, by a fixed rule on its speeds. Stop-and-go has a stop in it, and cruising holds its speed.",
  ],
  ["Cluster", "Slices that the model finds alike. It is named after their commonest labels."],
  ["Abnormal", "The slice holds an event, or was far faster than is usual there."],
  ["Judged", "There was enough to go on: close fixes, and a limit or other drivers to compare."],
  [
    "Flicker",
    "A label that lasts for one slice only. Much of it would mean that labels are noise.",
  ],
  ["Silhouette", "How distinct the clusters are, from 0 (not at all) to 1."],
  ["Feature", "A number that sums up a slice's speed, acceleration or rate of turning."],
  ["Merit", "A feature's mean place in six rankings. 100% is first in all of them."],
];

const FEATURES_SHOWN = 10;
const ROUNDING = 1e-4;

/** The service drops a model once a later one has taken its place. */
function ifReplaced(error) {
  throw error.status === 404 ? new Problem({ code: REPLACED }) : error;
}

export async function modelReport(path) {
  const [found, features] = await Promise.all([
    get(`${path}/report`).catch(ifReplaced),
    getAll("/v1/features"),
  ]);
  const times = byLabel(found.labels.time_shares);
  const [clusterings, rankings] = [[...found.levels, found.kmeans], found.feature_rankings];
  return [
    glossary(...TERMS),
    stats(
      ["Slices examined", number(found.slices), "a sample, taken once"],
      ["Abnormal", finePercent(found.abnormal_share), "of slices"],
      ["Clusters", found.levels.map((level) => level.k).join(" · "), "at levels 1, 2 and 3"],
      ["Flicker", finePercent(found.labels.flicker), "of labels differ from both neighbours"],
    ),
    card(
      "How the time is spent",
      {},
      stack(times),
      legend(times.map(([name, share, colour]) => [`${name} ${percent(share)}`, colour])),
    ),
    h(
      ".split.top",
      chooser(
        "Clusters",
        "level",
        "Each level clusters the slices again, from the last one's clusters and further features. K-means is a simpler method, to compare with.",
        Object.fromEntries(
          clusterings.map((one, k) => [
            k,
            one.name.replace("tsl", "Level ").replace("kmeans", "K-means"),
          ]),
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
      chooser(
        "Figures",
        "figure",
        "TSL1 to TSL3 are the levels, and k is a number of clusters.",
        PLOTS,
        (plot) => figure(`${path}/plots/${plot}`, PLOTS[plot]),
      ),
      chooser(
        "Features",
        "features",
        "Those that the model uses, or those that best tell these slices apart.",
        FEATURE_LISTS,
        (list) =>
          table(
            featureColumns(features),
            list === "used"
              ? rankings.filter(({ used }) => used)
              : rankings.slice(0, FEATURES_SHOWN),
          ),
      ),
    ),
  ];
}

const byLabel = (shares) =>
  Object.entries(LABELS).map(([label, colour]) => [words(label), shares[label] ?? 0, colour]);

function chooser(title, parameter, note, choices, make) {
  const body = later(() => make(chosen(parameter, choices)));
  const show = (choice) => body.load(() => make(choice));
  return card(title, { note, actions: addressToggle(title, parameter, choices, show) }, body);
}

async function figure(path, name) {
  const signal = pageSignal();
  const src = URL.createObjectURL(await getFile(path, { signal }).catch(ifReplaced));
  const image = h("img.plot", { src, alt: `Figure: ${name}` });
  await image.decode();
  return h("a", { href: src, target: "_blank", title: "Open at full size" }, image);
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
  {
    name: "Cluster, and its slices' labels",
    cell: (cluster) => [inUnits(words(cluster.name)), stack(byLabel(cluster.label_shares))],
  },
  { name: "Share", look: "number", cell: (cluster) => percent(cluster.share) },
  { name: "Mean speed", look: "number", cell: (cluster) => speed(cluster.mean_speed_kmh) },
  {
    name: "Over the limit at all",
    look: "number extra",
    cell: ({ speeding_share, known_limit_share }) => [
      percent(speeding_share && speeding_share * known_limit_share),
      known_limit_share < 1 && h("small", `${percent(1 - known_limit_share)} not known`),
    ],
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
          .map(
            ([why, share]) => `${percent(share)}: ${OBSTACLES[why] ?? words(why).toLowerCase()}`,
          ),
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

/** As "Turn rate: contrast". A name is its series and then its function, as in turn_rate_hr02. */
function featureText({ name, family, doc }) {
  const series = name.match(/^(speed|acceleration|turn_rate)_/)?.[1];
  if (!series) return words(name.replace(/_code$/, ""));
  return [
    `${words(series)}: ${doc[0].toLowerCase()}${doc.slice(1, -1)}`,
    h("small", FAMILIES[family]),
  ];
}

const featureColumns = (catalogue) => [
  {
    name: "Feature",
    cell: ({ feature }) => featureText(catalogue.find(({ name }) => name === feature)),
  },
  { name: "Merit", look: "number", cell: ({ score }) => percent(score) },
];
