// Scores and their parts, as every page shows them.

import { range, shareBar } from "../charts/bars.js";
import { ACCENT, ALERT, CAUTION, MUTED } from "../lib/colours.js";
import { h } from "../lib/dom.js";
import {
  count,
  distanceFromKm,
  duration,
  intervalText,
  LEAST_SHARE,
  number,
  percent,
  UNKNOWN,
  words,
} from "../lib/format.js";
import { may } from "../lib/session.js";
import { badge, notice, stats } from "../ui/blocks.js";
import { button } from "../ui/controls.js";
import { isLimited } from "../ui/period.js";
import { table } from "../ui/table.js";

export const PARTS = {
  speeding: "Time above the limit or the cap",
  pace: "Speed, against others at the same place",
  slow_zones: "Slowing down where others do",
  steadiness: "Needless changes of speed",
  acceleration: "How hard they pull away",
  braking: "How hard they brake",
  cornering: "How hard they turn",
};
const ADD_LIMITS = "You can add roads on the Upload page, or a speed cap in Settings.";
// Each has its name, its cause, and the remedies that need no more than the given scope.
export const UNRANKED = {
  nothing_measurable: [
    "Not measurable",
    "It takes a fix at least every two minutes, and roads or a speed cap.",
    { admin: ADD_LIMITS },
  ],
  too_little_driving: [
    "Too little driving",
    "Too little driving was measured for a fair rank.",
    { ingest: "Upload more of their trips." },
  ],
  speed_not_judged: [
    "Speed not judged",
    "Too little of it had a known limit, or other drivers to compare with.",
    { admin: ADD_LIMITS },
  ],
};
const TRENDS = { improving: ["↗", "good"], steady: ["→", "plain"], worsening: ["↘", "alert"] };
const [GOOD_FROM, FAIR_FROM] = [80, 60];
const LEAST_POINTS = 0.05; // fewer would round to 0.0

const scoreColour = ({ score, ranked = true }) =>
  !ranked ? MUTED : score >= GOOD_FROM ? ACCENT : score >= FAIR_FROM ? CAUTION : ALERT;

export const scoreRange = (card) =>
  card.interval &&
  range(card.interval[0] / 100, card.score / 100, card.interval[1] / 100, scoreColour(card));

export function trendBadge({ trend }) {
  if (!trend) return UNKNOWN;
  const [arrow, tone] = TRENDS[trend.direction];
  return trend.direction === "steady"
    ? h("span.muted", "Steady")
    : badge(`${arrow} ${words(trend.direction)}`, tone);
}

/** [name, part], the costliest first and the unmeasured last. */
export const byCost = ({ parts }) =>
  Object.entries(parts).sort((a, b) => (b[1].points_lost ?? -1) - (a[1].points_lost ?? -1));

export const scoreStats = (card) =>
  stats(
    ["Score", number(card.score), card.interval && `likely ${intervalText(card)}, of 100`],
    [
      "Rank",
      number(card.rank),
      card.ranked
        ? `of ${number(card.fleet.ranked)} in the fleet, whose median score is ${number(card.fleet.median_score)}`
        : "not ranked",
    ],
    ["Trend", card.trend ? words(card.trend.direction) : UNKNOWN, trendRemark(card.trend)],
    [
      "Driven",
      distanceFromKm(card.distance_km),
      `${count(card.trips, "trip")}, ${duration(3600 * card.duration_h)}`,
    ],
  );

function trendRemark(trend) {
  if (!trend) return "too few trips or days";
  if (trend.direction === "steady") return "no clear change";
  return `${trend.points > 0 ? "up" : "down"} ${count(Math.abs(Math.round(trend.points)), "point")}`;
}

export function whyUnranked({ reason_code }) {
  if (!reason_code) return null;
  const [name, cause, remedies] = UNRANKED[reason_code];
  const advice = Object.entries(remedies).flatMap(([scope, remedy]) => (may(scope) ? remedy : []));
  if (isLimited()) advice.push("A longer period may have enough.");
  return notice(
    "caution",
    `Not ranked: ${name.toLowerCase()}`,
    h("p", cause),
    h("p.advice", advice.join(" ")),
  );
}

export const againstUsual = (share) =>
  Math.abs(share) < LEAST_SHARE
    ? "as usual"
    : `${percent(Math.abs(share))} ${share > 0 ? "above" : "below"} usual`;

/** As "3 events, 12% above usual". Empty if there is neither. */
export const findings = (events, above_usual) =>
  [events > 0 && count(events, "event"), above_usual !== null && againstUsual(above_usual)]
    .filter(Boolean)
    .join(", ");

/** With `onChoose(name)`, a part that cost points leads to its evidence. */
export function partsTable(card, onChoose) {
  const finding = ({ score, events, above_usual }) =>
    score === null
      ? h("span.muted", "Not measurable")
      : findings(events, above_usual) || "No events";
  const named = (name, part) =>
    onChoose && part.points_lost >= LEAST_POINTS
      ? button(words(name), () => onChoose(name), "link.number")
      : words(name);
  const columns = [
    { name: "Part", cell: ([name, part]) => [named(name, part), h("small.extra", PARTS[name])] },
    { name: "Found", cell: ([, part]) => finding(part) },
    {
      name: "Distance measured",
      look: "medium extra",
      cell: ([, part]) => shareBar(part.measured_share, MUTED),
    },
    {
      name: "Points lost",
      look: "number",
      cell: ([, part]) => h("strong", number(part.points_lost, 1)),
    },
  ];
  const withheld =
    card.thin_evidence_points >= LEAST_POINTS &&
    h(
      "small",
      `${number(card.thin_evidence_points, 1)} more points are withheld until more driving has been measured.`,
    );
  return [table(columns, byCost(card)), withheld];
}
