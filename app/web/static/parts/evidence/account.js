// Every point that a driver lost, as lines that add up to 100 less their score.

import { ALERT } from "../../lib/colours.js";
import { h } from "../../lib/dom.js";
import { number, points, words } from "../../lib/format.js";
import { createMap } from "../../map/map.js";
import { lonLat } from "../../map/marks.js";
import { pin } from "../../ui/blocks.js";
import { table } from "../../ui/table.js";
import { eventColumn, eventMark, whenAndWhere } from "../events.js";
import { againstUsual, byCost, PARTS } from "../scores.js";

const NUMBERED_ON_MAP = 20;

const hundredths = (value) => Math.round(100 * value);

/** `events` are all that the scorecard counts, the costliest first. */
export function account(scorecard, events) {
  const lines = [
    ...events.map((event, k) => ({ event, number: k + 1, points_lost: event.points_lost })),
    ...comparisons(scorecard),
  ];
  if (hundredths(scorecard.thin_evidence_points)) {
    lines.push({
      name: "Too little driving to be sure",
      remark: "Withheld until more has been measured",
      points_lost: scorecard.thin_evidence_points,
    });
  }
  const total = 100 - scorecard.score;
  const rest = lines.reduce((left, line) => left - hundredths(line.points_lost), hundredths(total));
  if (rest) lines.push({ name: "Rounding", points_lost: rest / 100 });
  const score = `100 − ${points(total)} is the score of ${number(scorecard.score, 1)}`;
  lines.push({ name: h("strong", "Total"), remark: score, points_lost: total });
  return table(COLUMNS, lines);
}

/** What each part cost apart from its events. */
const comparisons = (scorecard) =>
  byCost(scorecard)
    .map(([name, { points_lost, event_points, above_usual }]) => ({
      name: `${words(name)}, against comparable driving`,
      remark: PARTS[name] + (above_usual === null ? "" : `: ${againstUsual(above_usual)}`),
      points_lost: points_lost - event_points,
      compared: above_usual !== null,
    }))
    .filter((line) => line.compared || hundredths(line.points_lost));

const described = eventColumn((event) => words(event.kind));

const COLUMNS = [
  {
    name: "No.",
    look: "rank",
    cell: ({ number }) => (number <= NUMBERED_ON_MAP ? pin(String(number), ALERT) : number),
  },
  {
    name: "For",
    look: "event",
    cell: ({ event, name, remark }) => (event ? described.cell(event) : [name, h("small", remark)]),
  },
  { ...whenAndWhere, cell: ({ event }) => event && whenAndWhere.cell(event) },
  { name: "Vehicle", look: "text", cell: ({ event }) => event?.vehicle_id },
  { name: "Points", look: "number", cell: (line) => points(line.points_lost) },
];

export function eventsMap(events) {
  const map = createMap("The events", ["events"], "short");
  const mark = (event, k) =>
    eventMark(event, k < NUMBERED_ON_MAP ? { radius: 10, text: String(k + 1) } : { radius: 3 });
  map.frame(events.map(lonLat));
  map.show("events", events.map(mark).reverse());
  return [
    map.element,
    events.length > NUMBERED_ON_MAP &&
      h("small", `The ${NUMBERED_ON_MAP} costliest have their numbers, and the others are dots.`),
  ];
}
