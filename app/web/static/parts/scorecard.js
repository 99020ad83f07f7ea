// One driver's scorecard for the chosen period, and the trips that cost it points.

import { driverPath, get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { distanceFromKm, moment, points, words } from "../lib/format.js";
import { link } from "../lib/links.js";
import { period } from "../ui/period.js";
import { findings } from "./scores.js";
import { endsOfPeriod, stepFor } from "./trends.js";

/** With its `step`, and its `first` and `last` trips. Null if there is no trip in the period. */
export async function loadScorecard(driver_id) {
  const ends = await endsOfPeriod(driver_id);
  if (!ends) return null;
  const load = (by) => get(`${driverPath(driver_id)}/scorecard`, { ...period(), by });
  const weekly = await load("week");
  const step = stepFor(ends, weekly.distance_km);
  return { ...(step === "week" ? weekly : await load(step)), step, ...ends };
}

export const LOST_POINTS_COLUMNS = [
  {
    name: "Trip",
    cell: (row) => [
      h("a", { href: link("trip", { id: row.trajectory_id, part: row.part }) }, moment(row.start)),
      h("small", distanceFromKm(row.distance_km)),
    ],
  },
  {
    name: "Part",
    cell: (row) => [words(row.part), h("small", findings(row.events.length, row.above_usual))],
  },
  { name: "Points lost", look: "number", cell: (row) => points(row.points_lost) },
];
