// A driver's score over time, within its interval.

import { DAY_MS, DAY_S, midnight } from "../lib/calendar.js";
import { ACCENT, MUTED } from "../lib/colours.js";
import { svg } from "../lib/dom.js";
import { day, distanceFromKm, intervalText, number } from "../lib/format.js";
import { legend } from "../ui/blocks.js";
import { pathThrough, timeChart } from "./axes.js";

const STEP_DAYS = { day: 1, week: 7, month: 30 };

export function trendChart({ series, step, fleet: { median_score } }) {
  const points = series
    .filter((one) => one.score !== null)
    .map((one) => ({ ...one, ms: Date.parse(midnight(one.period)) }));
  if (!points.length) return null;
  const [first, last] = [points[0].ms, points.at(-1).ms];
  const margin = points.length > 1 ? (last - first) / 30 : DAY_MS;
  const lowest = Math.min(median_score ?? 100, 60, ...points.map((one) => one.interval[0]));
  const frame = {
    name: "Score over time",
    times: [first - margin, last + margin],
    values: [10 * Math.floor(lowest / 10), 100],
    finest_s: STEP_DAYS[step] * DAY_S,
  };
  const chart = timeChart(frame, ({ x, y }) => {
    const edge = (side) => points.map((one) => [x(one.ms), y(one.interval[side])]);
    const level = {
      x1: x(first - margin),
      x2: x(last + margin),
      y1: y(median_score),
      y2: y(median_score),
    };
    const dots = points.map((one) =>
      svg(
        "circle",
        {
          cx: x(one.ms),
          cy: y(one.score),
          r: points.length > 40 ? 2.5 : 4,
          fill: ACCENT,
          stroke: "#fff",
        },
        svg(
          "title",
          `${day(one.ms)}: ${number(one.score)} (${intervalText(one)}), ${distanceFromKm(one.distance_km)}`,
        ),
      ),
    );
    return [
      svg("path", {
        d: `${pathThrough([...edge(0), ...edge(1).reverse()])}Z`,
        fill: ACCENT,
        stroke: ACCENT,
        "stroke-width": points.length > 1 ? 0 : 12,
        opacity: 0.14,
      }),
      median_score !== null &&
        svg("line", { ...level, stroke: MUTED, "stroke-width": 1.5, "stroke-dasharray": "5 4" }),
      svg("path", {
        d: pathThrough(points.map((one) => [x(one.ms), y(one.score)])),
        fill: "none",
        stroke: ACCENT,
        "stroke-width": 2,
      }),
      dots,
    ];
  });
  return [
    chart,
    legend([
      ["Score", ACCENT, "line"],
      ["90% interval", ACCENT, "band"],
      median_score !== null && ["Fleet median", MUTED, "dashes"],
    ]),
  ];
}
