// A sheet to print and go through with a driver. It names all that its figures depend on.

import { driverPath, get, getAll } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { days, moment, words } from "../lib/format.js";
import { link } from "../lib/links.js";
import { session } from "../lib/session.js";
import { pageSignal } from "../lib/visit.js";
import { limitChange, streetName } from "../parts/corrections.js";
import { whyColumn } from "../parts/decisions.js";
import { eventColumn, whenAndWhere } from "../parts/events.js";
import { account, eventsMap } from "../parts/evidence/account.js";
import { basis } from "../parts/evidence/basis.js";
import { noTripsByDriver } from "../parts/nothing-yet.js";
import { loadScorecard, LOST_POINTS_COLUMNS } from "../parts/scorecard.js";
import { partsTable, scoreStats, whyUnranked } from "../parts/scores.js";
import { heading } from "../ui/blocks.js";
import { button } from "../ui/controls.js";
import { counted, period, periodName, periodPicker } from "../ui/period.js";
import { table } from "../ui/table.js";

const TRIPS_SHOWN = 5;

const section = (title, ...body) => h("section", { "aria-label": title }, h("h2", title), body);

export default async function evidencePage({ id }) {
  const scorecard = await loadScorecard(id);
  if (!scorecard)
    return [heading(`Evidence sheet: ${id}`, { actions: periodPicker() }), noTripsByDriver()];
  const theirs = { driver_id: id, ...period() };
  const [events, dismissed, dismissals, corrections, lost, networks] = await Promise.all([
    getAll("/v1/events", { driver_id: id, ...counted(), order: "points" }),
    getAll("/v1/events", { driver_id: id, ...counted(), dismissed: true }),
    getAll("/v1/dismissals", { driver_id: id }),
    getAll("/v1/limit-corrections", theirs),
    getAll(`${driverPath(id)}/scorecard/evidence`, period()),
    get("/v1/networks", { limit: 5 }),
  ]);
  const why = whyColumn((event) => dismissals.find((one) => one.id === event.dismissal_id) ?? {});
  const inForce = corrections.filter((one) => !one.undone_at);
  const trips = byTrip(lost);
  headEachPage(`${id} · ${session.fleetName} · ${periodName()}`);
  return h(
    "article.card.sheet.narrow",
    heading(`Evidence sheet: ${id}`, {
      above: h("a", { href: link("driver", { id }) }, "Back to the scorecard"),
      below: `${session.fleetName}. Trips of ${days(scorecard.first.start, scorecard.last.start)}. Made ${moment(scorecard.made_at)}.`,
      actions: button("Print", () => print(), "primary"),
    }),
    whyUnranked(scorecard),
    scoreStats(scorecard),
    section("Where the points went", partsTable(scorecard)),
    events.length > 0 && section("Where the events were", eventsMap(events)),
    scorecard.score !== null && section("Every point lost", account(scorecard, events)),
    dismissed.length > 0 &&
      section(
        "Dismissed on review, and not counted",
        table([eventColumn((event) => words(event.kind)), whenAndWhere, why], dismissed),
      ),
    inForce.length > 0 &&
      section("Corrected limits on the roads driven", table(CORRECTIONS, inForce)),
    trips.length > 0 &&
      section(
        trips.length > TRIPS_SHOWN ? `The ${TRIPS_SHOWN} costliest trips` : "Costliest trips",
        table(TRIP_COLUMNS, trips.slice(0, TRIPS_SHOWN)),
      ),
    section("Settings and versions", basis(scorecard, networks)),
    h(
      "small",
      "The score is an estimate from GPS, and its interval (90%) says how sure it is. A mapped limit can be wrong or out of date. Where none is mapped, an inferred limit is the highest that the road could have. What could not be measured is not counted as safe.",
    ),
    h(".signatures", h("small", "Reviewer, and date"), h("small", "Driver, and date")),
  );
}

/** One row for each trip, the costliest first, with the rows of its `parts`. */
function byTrip(lost) {
  const trips = new Map();
  for (const row of lost) {
    const trip = trips.get(row.trajectory_id) ?? { ...row, points_lost: 0, parts: [] };
    trip.points_lost += row.points_lost;
    trip.parts.push(row);
    trips.set(row.trajectory_id, trip);
  }
  return [...trips.values()].sort((a, b) => b.points_lost - a.points_lost);
}

const [TRIP, PART, POINTS] = LOST_POINTS_COLUMNS;
const TRIP_COLUMNS = [
  TRIP,
  { name: "Parts", cell: ({ parts }) => parts.map((row) => h("div", PART.cell(row))) },
  POINTS,
];

/** css/print.css puts this text in the margin of every printed page. */
function headEachPage(text) {
  const { style } = document.documentElement;
  style.setProperty("--running-head", `"${CSS.escape(text)}"`);
  pageSignal().addEventListener("abort", () => style.removeProperty("--running-head"));
}

const CORRECTIONS = [
  { name: "Street", look: "event", cell: streetName },
  { name: "Limit", look: "when", cell: limitChange },
  whyColumn(),
];
