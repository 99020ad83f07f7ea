// One driver's scorecard for the chosen period, and the trips that cost it points.

import { driverPath, get } from "../lib/api.js";
import { DAY_S, secondsBetween } from "../lib/calendar.js";
import { h } from "../lib/dom.js";
import { distanceFromKm, moment, number, words } from "../lib/format.js";
import { link } from "../lib/links.js";
import { counted, period } from "../ui/period.js";
import { findings } from "./scores.js";

const ENOUGH_KM = 20;

/** With its `step`, and its `first` and `last` trips. Null if there is no trip in the period. */
export async function loadScorecard(driver_id) {
  const end = async (newest_first) =>
    (await get("/v1/trajectories", { driver_id, ...counted(), newest_first, limit: 1 })).items[0];
  const [first, last] = await Promise.all([end(false), end(true)]);
  if (!first) return null;
  const load = (by) => get(`${driverPath(driver_id)}/scorecard`, { ...period(), by });
  const weekly = await load("week");
  const step = stepFor(secondsBetween(first.start, last.start) / DAY_S + 1, weekly.distance_km);
  return { ...(step === "week" ? weekly : await load(step)), step, first, last };
}

/** A step with little driving is drawn towards an ordinary score, so each should hold enough. */
function stepFor(days, distance_km) {
  const daily_km = distance_km / days;
  if (days < 8 || (days < 45 && daily_km >= ENOUGH_KM)) return "day";
  return days < 60 || (days < 400 && 7 * daily_km >= ENOUGH_KM) ? "week" : "month";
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
  { name: "Points lost", look: "number", cell: (row) => number(row.points_lost, 2) },
];
