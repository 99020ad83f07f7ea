// One driver: their score, where its points went, their worst events and their trips.

import { trendChart } from "../charts/trend.js";
import { driverPath } from "../lib/api.js";
import { secondsBetween } from "../lib/calendar.js";
import { h } from "../lib/dom.js";
import { distance, duration, moment, percent, words } from "../lib/format.js";
import { link } from "../lib/links.js";
import { driverHeading, pageOfDriver } from "../parts/drivers.js";
import { eventColumn, eventLink, reviewColumn, whenAndWhere } from "../parts/events.js";
import { NO_EVENTS, noTripsByDriver } from "../parts/nothing-yet.js";
import { loadScorecard, LOST_POINTS_COLUMNS } from "../parts/scorecard.js";
import { PARTS, partsTable, scoreStats, whyUnranked } from "../parts/scores.js";
import { card, empty } from "../ui/blocks.js";
import { select } from "../ui/controls.js";
import { slot } from "../ui/loading.js";
import { period, periodPicker } from "../ui/period.js";
import { pagedTable } from "../ui/table.js";

const ROWS = 6;

export default async function driverPage({ id }) {
  const scorecard = await loadScorecard(id);
  if (!scorecard) {
    return [driverHeading(id, { actions: periodPicker() }), noTripsByDriver()];
  }
  const theirs = { driver_id: id, ...period() };
  const lost = lostPoints(id);
  const events = [
    eventColumn((event) => h("a", { href: eventLink(event) }, words(event.kind))),
    whenAndWhere,
    reviewColumn(),
  ];
  const noEvents = () => empty("No events", NO_EVENTS);
  return [
    driverHeading(id, {
      actions: [
        periodPicker(),
        h("a.button.primary", { href: pageOfDriver("evidence", id) }, "Evidence sheet"),
      ],
    }),
    whyUnranked(scorecard),
    scoreStats(scorecard),
    h(
      ".split",
      card(
        "Where the points went",
        { note: "Choose a part to see the trips behind it." },
        partsTable(scorecard, lost.choose),
      ),
      card(
        "Trend",
        { note: `By ${scorecard.step}. Thin evidence is drawn towards an ordinary score.` },
        trendChart(scorecard) ?? empty("Nothing could be measured"),
      ),
    ),
    h(
      ".split",
      card(
        "Worst events",
        {},
        pagedTable("/v1/events", { ...theirs, order: "severity", limit: ROWS }, events, noEvents),
      ),
      lost.element,
    ),
    card(
      "Trips",
      {},
      pagedTable(
        "/v1/trajectories",
        { ...theirs, newest_first: true, limit: 10 },
        TRIPS,
        () => null,
      ),
    ),
  ];
}

function lostPoints(id) {
  const rows = slot();
  const names = {
    "": "All parts",
    ...Object.fromEntries(Object.keys(PARTS).map((part) => [part, words(part)])),
  };
  const part = select({ "aria-label": "Part", onchange: () => show() }, names, "");
  const show = () =>
    rows.load(() =>
      pagedTable(
        `${driverPath(id)}/scorecard/evidence`,
        { ...period(), part: part.value, limit: ROWS },
        LOST_POINTS_COLUMNS,
        () => empty("No points lost"),
      ),
    );
  const element = card("Costliest trips", { actions: part }, show());
  function choose(name) {
    part.value = name;
    show();
    element.scrollIntoView({ block: "nearest", behavior: "smooth" });
    part.focus({ preventScroll: true });
  }
  return { element, choose };
}

const TRIPS = [
  {
    name: "Start",
    cell: (trip) => h("a", { href: link("trip", { id: trip.id }) }, moment(trip.start)),
  },
  { name: "Vehicle", look: "extra", cell: (trip) => trip.vehicle_id },
  { name: "Distance", look: "number", cell: (trip) => distance(trip.distance_m) },
  {
    name: "Duration",
    look: "number",
    cell: (trip) => duration(secondsBetween(trip.start, trip.end)),
  },
  { name: "Between fixes", look: "number extra", cell: (trip) => duration(trip.median_interval_s) },
  { name: "On known roads", look: "number extra", cell: (trip) => percent(trip.matched_share) },
];
