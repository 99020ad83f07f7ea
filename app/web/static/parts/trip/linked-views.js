// A trip's map and speed chart, which share one cursor.

import { LIMIT_LINES, speedChart } from "../../charts/speed.js";
import { ALERT, CAUTION, INK, LABELS, MUTED, UNLABELLED } from "../../lib/colours.js";
import { fill, h } from "../../lib/dom.js";
import { exactClock, limitText, speed, words } from "../../lib/format.js";
import { lastAtMost } from "../../lib/numbers.js";
import { units } from "../../lib/units.js";
import { createMap } from "../../map/map.js";
import { cased, lonLat } from "../../map/marks.js";
import { zoomFor } from "../../map/view.js";
import { legend } from "../../ui/blocks.js";
import { eventFigures, eventMark } from "../events.js";

const FIXES_APART_PX = 10;

const spanOf = ({ start, end }) => [Date.parse(start), Date.parse(end)];

export const isDuring = ({ start, end }, ms) => Date.parse(start) <= ms && ms <= Date.parse(end);

const placed = (fix) => [fix.matched_lon ?? fix.lon, fix.matched_lat ?? fix.lat];

/** Gives the `element`, and `look(thing)`, which shows an event or anything with a start and an end. */
export function linkedViews(track, events, compared) {
  const { route, fixes, slices } = track;
  const map = createMap("The trip", ["crowd", "route", "fixes", "events", "peak", "cursor"]);
  const counted = events.filter((event) => !event.dismissed);
  const chart = speedChart(track, counted, moveTo);
  const readout = h("p.readout");

  function describe({ ms, shown_kmh, speed_limit_kmh, speed_limit_source }) {
    const slice = track.sliceAt(ms);
    // A slice's reasons have figures of their own, which would be taken for the event's.
    const event = events.find((one) => isDuring(one, ms));
    const found = event ? [`in a ${words(event.kind).toLowerCase()} event`] : slice?.reasons;
    const limit = limitText(speed_limit_kmh, speed_limit_source);
    return [exactClock(ms), speed(shown_kmh), limit, slice?.label, ...(found ?? [])]
      .filter(Boolean)
      .join(" · ");
  }
  function moveTo(k, text = describe(fixes[k]), at = placed(fixes[k])) {
    fill(readout, text);
    chart.moveTo(k, text);
    map.show("cursor", [{ at, colour: INK, radius: 7 }]);
  }
  function look(thing) {
    const span = spanOf(thing);
    map.fit(track.between(...span));
    if (thing.kind) return lookAtPeak(thing);
    map.show("peak", []);
    chart.mark(null);
    moveTo(lastAtMost(fixes, "ms", (span[0] + span[1]) / 2));
  }
  function lookAtPeak(event) {
    const [ms, caption] = [Date.parse(event.peak), speed(event.speed_kmh)];
    map.show("peak", [eventMark(event, { radius: 12, caption })]);
    chart.mark({ ms, kmh: event.speed_kmh, caption });
    const text = [exactClock(ms), words(event.kind), eventFigures(event)].join(" · ");
    moveTo(lastAtMost(fixes, "ms", ms), text, lonLat(event));
  }

  const halo = (span, colour) => ({
    line: track.between(...span),
    colour,
    width: 18,
    opacity: 0.28,
  });
  map.show("route", [
    ...compared.map((one) => halo(spanOf(one), CAUTION)),
    ...counted.map((event) => halo(spanOf(event), ALERT)),
    ...cased(route.geometry.coordinates.map((line) => ({ line, colour: UNLABELLED, width: 5 }))),
    ...slices.map((slice) => ({
      line: track.between(slice.start_ms, slice.end_ms),
      colour: slice.colour,
      width: 5,
    })),
  ]);
  // Crowded fixes would hide the route's colours, so from afar they lie under it. Pointing at one
  // moves the chart's cursor too.
  const dots = fixes.map((fix) => ({ at: lonLat(fix), colour: INK, radius: 1.7, outline: null }));
  const fromZoom = zoomFor(
    route.properties.distance_m / fixes.length / FIXES_APART_PX,
    lonLat(fixes[0]),
  );
  map.show("crowd", dots);
  map.show(
    "fixes",
    dots.map((dot, k) => ({
      ...dot,
      fromZoom,
      tip() {
        moveTo(k);
        return describe(fixes[k]);
      },
    })),
  );
  map.show("events", [
    { at: placed(fixes.at(-1)), colour: INK, radius: 4, caption: "End" },
    { at: placed(fixes[0]), colour: INK, radius: 4, caption: "Start" },
    ...events.map((event) => eventMark(event, { pick: () => look(event) })),
  ]);
  map.frame([...route.geometry.coordinates.flat(), ...fixes.map(lonLat)]);
  moveTo(0);

  const fromDevice = fixes.some((fix) => fix.speed_kmh !== null);
  const element = h(
    "section.card.pinned",
    { "aria-label": "Route and speed" },
    map.element,
    legend([
      ...Object.entries(LABELS).map(([label, colour]) => [words(label), colour, "line"]),
      ["No label", UNLABELLED, "line"],
      ["Raw fix, when zoomed in", INK],
      counted.length > 0 && ["Event", ALERT],
      counted.length < events.length && ["Dismissed event", MUTED],
      compared.length > 0 && ["Above the usual", CAUTION, "band"],
    ]),
    readout,
    chart.element,
    legend([
      [`${fromDevice ? "Speed" : "Speed from positions"}, ${units.speed}`, INK, "line"],
      ...LIMIT_LINES.filter(({ kmhOf }) => fixes.some(kmhOf)).map(({ name, colour }) => [
        name,
        colour,
        "dashes",
      ]),
    ]),
  );
  return { element, look };
}
