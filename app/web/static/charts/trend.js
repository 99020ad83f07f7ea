// A driver's score and the fleet's events, step by step over a period.

import { DAY_MS, DAY_S, midnight } from "../lib/calendar.js";
import { ACCENT, ALERT, INK, MUTED } from "../lib/colours.js";
import { svg } from "../lib/dom.js";
import { calendarDay, count, distanceFromKm, intervalText, number } from "../lib/format.js";
import { units } from "../lib/units.js";
import { legend } from "../ui/blocks.js";
import { pathThrough, timeChart } from "./axes.js";

const STEP_DAYS = { day: 1, week: 7, month: 30 };
const DASHED = { "stroke-width": 1.5, "stroke-dasharray": "5 4" };

/** The steps that have a value of `key`, with it as `value`, and the `ms` at which they begin. */
const pointsOf = (steps, key) =>
  steps
    .filter((one) => one[key] !== null)
    .map((one) => ({ ...one, value: one[key], ms: Date.parse(midnight(one.period)) }));

function timesOf(points, step) {
  const [first, last] = [points[0].ms, points.at(-1).ms];
  const margin = points.length > 1 ? (last - first) / 30 : DAY_MS;
  return { times: [first - margin, last + margin], finest_s: STEP_DAYS[step] * DAY_S };
}

const line = ({ x, y }, points, stroke, look = { "stroke-width": 2 }) =>
  svg("path", {
    d: pathThrough(points.map((one) => [x(one.ms), y(one.value)])),
    fill: "none",
    stroke,
    ...look,
  });

const dots = ({ x, y }, points, fill, tip) =>
  points.map((one) =>
    svg(
      "circle",
      { cx: x(one.ms), cy: y(one.value), r: points.length > 40 ? 2.5 : 4, fill, stroke: "#fff" },
      svg("title", `${calendarDay(one.period)}: ${tip(one)}, ${distanceFromKm(one.distance_km)}`),
    ),
  );

/** `fleetSteps` are the fleet's figures for the same steps. Null if no step has a score. */
export function scoreChart({ series, step, score }, fleetSteps) {
  const points = pointsOf(series, "score");
  if (!points.length) return null;
  const frame = { name: "Score over time", ...timesOf(points, step) };
  const [start, end] = frame.times;
  const fleet = pointsOf(fleetSteps, "median_score").filter(({ ms }) => start <= ms && ms <= end);
  const lows = [...points.map((one) => one.interval[0]), ...fleet.map((one) => one.value)];
  frame.values = [10 * Math.floor(Math.min(60, score, ...lows) / 10), 100];
  const level = (value) => frame.times.map((ms) => ({ ms, value }));
  const chart = timeChart(frame, (scales) => {
    const edge = (side) => points.map((one) => [scales.x(one.ms), scales.y(one.interval[side])]);
    return [
      svg("path", {
        d: `${pathThrough([...edge(0), ...edge(1).reverse()])}Z`,
        fill: ACCENT,
        stroke: ACCENT,
        "stroke-width": points.length > 1 ? 0 : 12,
        opacity: 0.14,
      }),
      line(scales, level(score), INK, { "stroke-width": 1 }),
      line(scales, fleet.length === 1 ? level(fleet[0].value) : fleet, MUTED, DASHED),
      line(scales, points, ACCENT),
      dots(scales, points, ACCENT, (one) => `${number(one.score)} (${intervalText(one)})`),
    ];
  });
  return [
    chart,
    legend([
      [`Each ${step}`, ACCENT, "line"],
      ["90% interval", ACCENT, "band"],
      [`Whole period: ${number(score)}`, INK, "line"],
      fleet.length > 0 && [`Fleet median each ${step}`, MUTED, "dashes"],
    ]),
  ];
}

/** Null if fewer than two steps were measured. */
export function eventRateChart(steps, step) {
  const points = pointsOf(steps, "events_per_100_km");
  if (points.length < 2) return null;
  for (const point of points) point.value *= units.km;
  const frame = {
    name: `Events per 100 ${units.distance} over time`,
    values: [0, 1.1 * Math.max(1, ...points.map((one) => one.value))],
    ...timesOf(points, step),
  };
  const tip = (one) => `${number(one.value, 1)}, from ${count(one.events, "event")}`;
  return timeChart(frame, (scales) => [
    line(scales, points, ALERT),
    dots(scales, points, ALERT, tip),
  ]);
}
