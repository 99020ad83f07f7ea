// The cards that show a change over the chosen period.

import { eventRateChart, scoreChart } from "../charts/trend.js";
import { get, getAll } from "../lib/api.js";
import { DAY_S, secondsBetween } from "../lib/calendar.js";
import { h } from "../lib/dom.js";
import { units } from "../lib/units.js";
import { card, empty } from "../ui/blocks.js";
import { later } from "../ui/loading.js";
import { counted, period } from "../ui/period.js";

const ENOUGH_KM = 20;

/** The `first` and `last` trips of the period, of one driver or of all. Null if it has none. */
export async function endsOfPeriod(driver_id) {
  const end = async (newest_first) =>
    (await get("/v1/trajectories", { driver_id, ...counted(), newest_first, limit: 1 })).items[0];
  const [first, last] = await Promise.all([end(false), end(true)]);
  return first ? { first, last } : null;
}

/** A step with little driving says little, so each should hold enough. */
export function stepFor({ first, last }, distance_km) {
  const days = secondsBetween(first.start, last.start) / DAY_S + 1;
  const daily_km = distance_km / days;
  if (days < 8 || (days < 45 && daily_km >= ENOUGH_KM)) return "day";
  return days < 60 || (days < 400 && 7 * daily_km >= ENOUGH_KM) ? "week" : "month";
}

const fleetSteps = (step) => getAll("/v1/scorecards/trend", { ...period(), step });

export const driverTrend = (scorecard) =>
  card(
    "Trend",
    {
      note: `By ${scorecard.step}. Each is scored as if the whole period had been like it. One with little driving is drawn towards the period's score.`,
    },
    later(
      async () =>
        scoreChart(scorecard, await fleetSteps(scorecard.step)) ??
        empty("Nothing could be measured"),
    ),
  );

export const fleetTrend = ({ distance_km }) =>
  card(
    "Trend",
    {
      note: `Events per 100 ${units.distance} driven. Scores compare drivers with each other, so this is what shows the whole fleet changing.`,
    },
    later(async () => {
      const ends = await endsOfPeriod();
      const step = ends && stepFor(ends, distance_km);
      const chart = step && eventRateChart(await fleetSteps(step), step);
      return chart
        ? [chart, h("small", `By ${step}.`)]
        : h("p.muted", "It takes two days of driving on which events could be measured.");
    }),
  );
