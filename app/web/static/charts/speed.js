// A trip's speed against the limit, over a strip of its labels, with a cursor.

import { ALERT, CAUTION, INK } from "../lib/colours.js";
import { fill, setAttributes, svg } from "../lib/dom.js";
import { clamp, lastAtMost } from "../lib/numbers.js";
import { units } from "../lib/units.js";
import { pathThrough, timeChart } from "./axes.js";

const STEPS = {
  ArrowLeft: -1,
  ArrowRight: 1,
  PageDown: -20,
  PageUp: 20,
  Home: -Infinity,
  End: Infinity,
};

const limitIf = (inferred) => (fix) =>
  (fix.speed_limit_source === "inferred") === inferred ? fix.speed_limit_kmh : null;

export const LIMIT_LINES = [
  { name: "Limit", colour: ALERT, kmhOf: limitIf(false) },
  { name: "Inferred limit: the highest that it could be", colour: CAUTION, kmhOf: limitIf(true) },
];

/** The `events` are shaded. `onMove(k)` asks for the cursor to be put on a fix. */
export function speedChart({ fixes, slices }, events, onMove) {
  const shown = (kmh) => (kmh == null ? null : kmh / units.km);
  const most = fixes.reduce(
    (top, fix) => Math.max(top, fix.shown_kmh, fix.speed_limit_kmh),
    Math.max(20, ...events.map((event) => event.speed_kmh)),
  );
  const name = `Speed against the limit, in ${units.speed}`;
  const [rule, dot] = [
    svg("line", { stroke: INK, opacity: 0.35 }),
    svg("circle", { r: 4, fill: INK, stroke: "#fff", "stroke-width": 1.5 }),
  ];
  const flag = svg("g.peak");
  let [scales, cursor, peak] = [null, 0, null];

  const element = timeChart(
    { name, times: [fixes[0].ms, fixes.at(-1).ms], values: [0, 1.15 * shown(most)] },
    (given) => {
      const { x, y, top, bottom } = (scales = given);
      const across = (start, end) => ({ x: x(start), width: Math.max(x(end) - x(start), 2) });
      const limits = (kmhOf) =>
        fixes.flatMap((fix, k) =>
          [fix, fixes[k + 1] ?? fix].map(({ ms }) => [x(ms), y(shown(kmhOf(fix)))]),
        );
      placeCursor();
      placePeak();
      return [
        events.map(({ start, end }) =>
          svg("rect", {
            ...across(Date.parse(start), Date.parse(end)),
            y: top,
            height: bottom - top,
            fill: ALERT,
            opacity: 0.12,
          }),
        ),
        slices.map((slice) =>
          svg("rect", {
            ...across(slice.start_ms, slice.end_ms),
            y: bottom + 2,
            height: 6,
            fill: slice.colour,
            "shape-rendering": "crispEdges",
          }),
        ),
        LIMIT_LINES.map(({ colour, kmhOf }) =>
          svg("path", {
            d: pathThrough(limits(kmhOf)),
            fill: "none",
            stroke: colour,
            "stroke-width": 1.5,
            "stroke-dasharray": "5 3",
          }),
        ),
        svg("path", {
          d: pathThrough(fixes.map((fix) => [x(fix.ms), y(shown(fix.shown_kmh))])),
          fill: "none",
          stroke: INK,
          "stroke-width": 1.5,
        }),
        rule,
        flag,
        dot,
      ];
    },
  );

  function placeCursor() {
    if (!scales) return;
    const [x, y] = [scales.x(fixes[cursor].ms), scales.y(shown(fixes[cursor].shown_kmh ?? 0))];
    setAttributes(rule, { x1: x, x2: x, y1: scales.top, y2: scales.bottom });
    setAttributes(dot, { cx: x, cy: y });
  }

  function placePeak() {
    if (!scales || !peak) return fill(flag);
    const [x, y] = [scales.x(peak.ms), scales.y(shown(peak.kmh))];
    const anchor = x > scales.x(fixes.at(-1).ms) - 40 ? "end" : "middle";
    fill(
      flag,
      svg("circle", { cx: x, cy: y, r: 6, fill: ALERT }),
      svg("text", { x, y: y - 10, "text-anchor": anchor }, peak.caption),
    );
  }

  function point({ clientX }) {
    const ms = scales.timeAt(clientX - element.getBoundingClientRect().left);
    const k = lastAtMost(fixes, "ms", ms);
    onMove(fixes[k + 1]?.ms - ms < ms - fixes[k].ms ? k + 1 : k);
  }

  setAttributes(element, {
    tabindex: 0,
    role: "slider",
    "aria-label": name,
    "aria-valuemin": 0,
    "aria-valuemax": fixes.length - 1,
  });
  element.onpointermove = element.onpointerdown = point;
  element.onkeydown = (event) => {
    if (!(event.key in STEPS)) return;
    event.preventDefault();
    onMove(clamp(cursor + STEPS[event.key], 0, fixes.length - 1));
  };
  return {
    element,
    /** Marks `{ ms, kmh, caption }`, or nothing. */
    mark(given) {
      peak = given;
      placePeak();
    },
    moveTo(k, description) {
      cursor = k;
      setAttributes(element, { "aria-valuenow": k, "aria-valuetext": description });
      placeCursor();
    },
  };
}
