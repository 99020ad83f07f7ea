// One driver: their score, where its points went, their worst events and their trips.

import { driverPath } from "../lib/api.js";
import { secondsBetween } from "../lib/calendar.js";
import { h } from "../lib/dom.js";
import { distance, duration, moment, number, percent, position, words } from "../lib/format.js";
import { chosen, link, remember } from "../lib/links.js";
import { driverHeading } from "../parts/drivers.js";
import {
  eventColumn,
  eventLink,
  pointsColumn,
  reviewColumn,
  whenAndWhere,
} from "../parts/events.js";
import { hoursLine } from "../parts/hours.js";
import { NO_EVENTS, noTripsByDriver } from "../parts/nothing-yet.js";
import { loadScorecard, LOST_POINTS_COLUMNS } from "../parts/scorecard.js";
import { PARTS, partsTable, scoreStats, whyUnranked } from "../parts/scores.js";
import { driverTrend } from "../parts/trends.js";
import { card, empty } from "../ui/blocks.js";
import { addressToggle, select } from "../ui/controls.js";
import { slot } from "../ui/loading.js";
import { counted, period, periodPicker } from "../ui/period.js";
import { pagedTable, toFirstPage } from "../ui/table.js";

const ROWS = 6;
const EVENT_LISTS = { counted: "Counted", dismissed: "Dismissed" };

export default async function driverPage({ id }) {
  const scorecard = await loadScorecard(id);
  if (!scorecard) {
    return [driverHeading(id, { actions: periodPicker() }), noTripsByDriver()];
  }
  const theirs = { driver_id: id, ...counted() };
  const lost = lostPoints(id);
  return [
    driverHeading(id, {
      actions: [
        periodPicker(),
        h("a.button.primary", { href: link("evidence", { id }) }, "Evidence sheet"),
      ],
    }),
    whyUnranked(scorecard),
    scoreStats(scorecard),
    hoursLine(id),
    h(
      ".split",
      card(
        "Where the points went",
        { note: "Choose a part to see the trips behind it." },
        partsTable(scorecard, lost.choose),
      ),
      driverTrend(scorecard),
    ),
    h(".split", worstEvents(theirs), lost.element),
    card(
      "Trips",
      {},
      pagedTable(
        "trips",
        "/v1/trajectories",
        { ...theirs, newest_first: true, details: true, limit: 10 },
        TRIPS,
      ),
    ),
  ];
}

function worstEvents(theirs) {
  const rows = slot();
  const columns = [
    eventColumn((event) => h("a", { href: eventLink(event) }, words(event.kind))),
    whenAndWhere,
    pointsColumn,
    reviewColumn(),
  ];
  function show() {
    const dismissed = chosen("events", EVENT_LISTS) === "dismissed";
    const query = { ...theirs, dismissed, order: "points", limit: ROWS };
    const none = () => (dismissed ? empty("None was dismissed") : empty("No events", NO_EVENTS));
    return rows.load(() => pagedTable("events", "/v1/events", query, columns, none));
  }
  const actions = addressToggle("Events", "events", EVENT_LISTS, () => {
    toFirstPage("events");
    show();
  });
  return card("Worst events", { actions }, show());
}

function lostPoints(id) {
  const rows = slot();
  const names = {
    "": "All parts",
    ...Object.fromEntries(Object.keys(PARTS).map((part) => [part, words(part)])),
  };
  const part = select(
    { "aria-label": "Part", onchange: () => choose(part.value) },
    names,
    chosen("part", names),
  );
  const show = () =>
    rows.load(() =>
      pagedTable(
        "lost",
        `${driverPath(id)}/scorecard/evidence`,
        { ...period(), part: part.value, limit: ROWS },
        LOST_POINTS_COLUMNS,
        () => empty("No points lost"),
      ),
    );
  const element = card(
    "Costliest trips",
    { note: "A trip has a row for each part that cost points.", actions: part },
    show(),
  );
  function choose(name) {
    part.value = name;
    remember({ part: name });
    toFirstPage("lost");
    show();
    element.scrollIntoView({ block: "nearest", behavior: "smooth" });
    part.focus({ preventScroll: true });
  }
  return { element, choose };
}

const placeName = (place) => place.name ?? position(place);

const TRIPS = [
  {
    name: "Start",
    cell: (trip) => h("a", { href: link("trip", { id: trip.id }) }, moment(trip.start)),
  },
  {
    name: "From and to",
    look: "text",
    cell: ({ details }) =>
      details && `${placeName(details.origin)} → ${placeName(details.destination)}`,
  },
  { name: "Vehicle", look: "extra", cell: (trip) => trip.vehicle_id },
  { name: "Distance", look: "number", cell: (trip) => distance(trip.distance_m) },
  {
    name: "Duration",
    look: "number extra",
    cell: (trip) => duration(secondsBetween(trip.start, trip.end)),
  },
  { name: "Events", look: "number", cell: (trip) => number(trip.details?.events) },
  {
    name: "Then stopped",
    look: "number extra",
    cell: (trip) => duration(trip.details?.stop_after_s),
  },
  { name: "Between fixes", look: "number extra", cell: (trip) => duration(trip.median_interval_s) },
  { name: "On known roads", look: "number extra", cell: (trip) => percent(trip.matched_share) },
];
