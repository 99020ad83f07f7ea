// What charts over time have in common: scales, a grid, and an SVG that follows its box.

import { DAY_MS, DAY_S, midnight, offsetMs } from "../lib/calendar.js";
import { fill, h, onResize, svg } from "../lib/dom.js";
import { clock, exactClock, month, number, shortDay } from "../lib/format.js";
import { niceStep } from "../lib/numbers.js";

const MARGIN = { left: 34, right: 12, top: 10, bottom: 24 };
const [MINUTE_S, HOUR_S] = [60, 3600];
const FIRST_MONDAY_MS = 4 * DAY_MS; // ticks count from it, so that weekly ones begin a week
const TIME_STEPS_S = [
  ...[5, 15, 30],
  ...[1, 2, 5, 10, 15, 30].map((n) => n * MINUTE_S),
  ...[1, 2, 6, 12].map((n) => n * HOUR_S),
  ...[1, 2, 7, 14, 28].map((n) => n * DAY_S),
];

function multiples(step, from, to, shift = 0) {
  const found = [];
  for (let n = Math.ceil((from + shift) / step); n * step - shift <= to; n++)
    found.push(n * step - shift);
  return found;
}

/** Round local times, at least `rough_s` apart, and how to write them. */
function timeTicks(start, end, rough_s) {
  const step_s = TIME_STEPS_S.find((s) => s >= rough_s);
  if (!step_s) {
    const monthOf = (time) => 12 * new Date(time).getUTCFullYear() + new Date(time).getUTCMonth();
    const months = multiples(Math.round(rough_s / (30 * DAY_S)), monthOf(start), monthOf(end));
    const firsts = months.map((n) =>
      Date.parse(midnight(new Date(Date.UTC(Math.floor(n / 12), n % 12)).toISOString())),
    );
    return [firsts.filter((time) => time >= start), month];
  }
  // A day is named by its noon, which a change of the clocks cannot move to the day before.
  const dayFrom = (time) => shortDay(time + DAY_MS / 2);
  return [
    multiples(1000 * step_s, start, end, offsetMs(start) - FIRST_MONDAY_MS),
    step_s >= DAY_S ? dayFrom : step_s >= MINUTE_S ? clock : exactClock,
  ];
}

/** SVG path data through [x, y]. A null y breaks the line. */
export const pathThrough = (points) =>
  points
    .map(([x, y], k) =>
      y == null ? "" : `${points[k - 1]?.[1] == null ? "M" : "L"}${x.toFixed(1)} ${y.toFixed(1)}`,
    )
    .join("");

/** `draw({ x, y, timeAt, top, bottom })` gives the marks. Times are in milliseconds. */
export function timeChart(
  { name, times: [start, end], values: [least, most], finest_s = 0 },
  draw,
) {
  const element = h(".chart");
  onResize(element, (width, height) => {
    const [left, right, top, bottom] = [
      MARGIN.left,
      width - MARGIN.right,
      MARGIN.top,
      height - MARGIN.bottom,
    ];
    const span = end - start || 1;
    const x = (time) => left + ((time - start) / span) * (right - left);
    const y = (value) =>
      value == null ? null : bottom - ((value - least) / (most - least)) * (bottom - top);
    const timeAt = (px) => start + ((px - left) / (right - left)) * span;
    const rough_s = Math.max(span / 1000 / (width / 85), finest_s);
    const [ticks, tickLabel] = timeTicks(start, end, rough_s);
    const grid = multiples(niceStep((most - least) / (height / 36)), least, most).map((value) => [
      svg("line.grid", { x1: left, x2: right, y1: y(value), y2: y(value) }),
      svg("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, number(value)),
    ]);
    const dates = ticks.map((time) =>
      svg("text", { x: x(time), y: height - 4, "text-anchor": "middle" }, tickLabel(time)),
    );
    const marks = draw({ x, y, timeAt, top, bottom });
    fill(
      element,
      svg(
        "svg",
        { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": name },
        grid,
        dates,
        marks,
      ),
    );
  });
  return element;
}
