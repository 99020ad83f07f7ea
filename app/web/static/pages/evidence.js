// A sheet to print and go through with a driver. It names all that its figures depend on.

import { driverPath, get } from "../lib/api.js";
import { zone } from "../lib/calendar.js";
import { ALERT } from "../lib/colours.js";
import { h } from "../lib/dom.js";
import {
  day,
  days,
  distanceFromKm,
  duration,
  moment,
  number,
  percent,
  speed,
  words,
} from "../lib/format.js";
import { link } from "../lib/links.js";
import { createMap } from "../map/map.js";
import { lonLat } from "../map/marks.js";
import { decidedBy, eventColumn, eventMark, whenAndWhere } from "../parts/events.js";
import { NO_EVENTS, noTripsByDriver } from "../parts/nothing-yet.js";
import { loadScorecard, LOST_POINTS_COLUMNS } from "../parts/scorecard.js";
import { partsTable, scoreStats, whyUnranked } from "../parts/scores.js";
import { facts, heading, pin } from "../ui/blocks.js";
import { button } from "../ui/controls.js";
import { counted, period, periodName } from "../ui/period.js";
import { table } from "../ui/table.js";

const [EVENTS_SHOWN, TRIPS_SHOWN] = [8, 5];

const section = (title, ...body) => h("section", h("h2", title), body);

export default async function evidencePage({ id }) {
  const scorecard = await loadScorecard(id);
  if (!scorecard) return [heading("Evidence sheet"), noTripsByDriver()];
  const worst = (dismissed) =>
    get("/v1/events", {
      driver_id: id,
      ...counted(),
      dismissed,
      order: "severity",
      limit: EVENTS_SHOWN,
    });
  const [events, dismissed, lost, networks] = await Promise.all([
    worst(false),
    worst(true),
    get(`${driverPath(id)}/scorecard/evidence`, { ...period(), limit: TRIPS_SHOWN }),
    get("/v1/networks", { limit: 5 }),
  ]);
  const decisions = await Promise.all(
    dismissed.items.map((event) => get(`/v1/dismissals/${event.dismissal_id}`)),
  );
  const reviewed = dismissed.items.map((event, k) => ({ ...event, decision: decisions[k] }));
  const why = {
    name: "Why",
    cell: ({ decision }) => [
      decision.note,
      h("small", decidedBy(decision.created_by, decision.created_at)),
    ],
  };
  const described = [eventColumn((event) => words(event.kind)), whenAndWhere];
  return h(
    "article.card.sheet.narrow",
    heading(`Evidence sheet: ${id}`, {
      above: h("a", { href: link("driver", { id }) }, "Back to the scorecard"),
      below: `Trips of ${days(scorecard.first.start, scorecard.last.end)}. Made ${moment(scorecard.made_at)}.`,
      actions: button("Print", () => print(), "primary"),
    }),
    whyUnranked(scorecard),
    scoreStats(scorecard),
    section("Where the points went", partsTable(scorecard)),
    section(
      "Worst events",
      events.items.length ? numbered(events.items, described) : h("p.muted", NO_EVENTS),
    ),
    dismissed.items.length > 0 &&
      section("Dismissed on review, and not counted", table([...described, why], reviewed)),
    lost.items.length > 0 && section("Costliest trips", table(LOST_POINTS_COLUMNS, lost.items)),
    section("Settings and versions", basis(scorecard, networks)),
    h(
      "small",
      "The score is an estimate from GPS, and its interval (90%) says how sure it is. A mapped limit can be wrong or out of date. What could not be measured is not counted as safe.",
    ),
    h(".signatures", h("small", "Reviewer, and date"), h("small", "Driver, and date")),
  );
}

function numbered(events, columns) {
  const map = createMap("The worst events", ["events"], "short");
  const numberOf = (event) => String(events.indexOf(event) + 1);
  map.frame(events.map(lonLat));
  map.show(
    "events",
    events.map((event) => eventMark(event, { radius: 10, text: numberOf(event) })).reverse(),
  );
  return [
    table(
      [{ name: "No.", look: "rank", cell: (event) => pin(numberOf(event), ALERT) }, ...columns],
      events,
    ),
    map.element,
  ];
}

function rules({ cap_kmh, tolerance_kmh, tolerance_share, min_speeding_s, ...harsh }) {
  const rates = ["acceleration", "braking", "cornering"].map(
    (kind) => `${kind} ${number(harsh[`harsh_${kind}_mps2`], 1)}`,
  );
  return (
    `${cap_kmh ? `Capped at ${speed(cap_kmh)}` : "No cap"}. Speeding is ${speed(tolerance_kmh)} or ${percent(tolerance_share)} over, ` +
    `whichever is more, for ${duration(min_speeding_s)}. Harsh ${rates.join(", ")}\u00a0m/s².`
  );
}

function basis({ settings, model_ids, version }, networks) {
  const classes = Object.keys(settings).filter(
    (name) => settings[name]?.tolerance_kmh !== undefined,
  );
  const alike = Map.groupBy(classes, (name) => rules(settings[name]));
  return facts(
    ["Period", `${periodName()}, in ${zone()} time`],
    [
      "Weights",
      Object.entries(settings.weights)
        .map(([part, weight]) => `${words(part)} ${weight}`)
        .join(", "),
    ],
    ...[...alike].map(([text, names]) => [words(names.join(", ")), text]),
    ["Default class", words(settings.default_vehicle_type)],
    [
      "Ranked from",
      `${distanceFromKm(settings.min_ranked_km)} on which speed could be judged, and ${percent(settings.min_ranked_share)} of the distance`,
    ],
    [
      "The fleet's roads",
      networks.items
        .map(({ name, created_at }) => `${name} (added ${day(created_at)})`)
        .join(", ") + (networks.next ? " and older ones" : "") || "None",
    ],
    ["Model", h("code", model_ids.join(", "))],
    ["Version", `odograph ${version}`],
  );
}
