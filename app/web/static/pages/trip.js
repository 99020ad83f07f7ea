// One trip: its fixes and route on a map, linked to its speed against the limit.
// `?event=` opens it at an event, `?at=` at a time (and at the event of that `kind` then, if any),
// and `?part=` where that part of the score lost points. `?vehicle=` can stand for the id: it means
// that vehicle's trip at `at`, or else its latest.

import { get, getAll } from "../lib/api.js";
import { secondsBetween } from "../lib/calendar.js";
import { h } from "../lib/dom.js";
import {
  acceleration,
  count,
  distance,
  duration,
  exactClock,
  moment,
  number,
  percent,
  speed,
  words,
} from "../lib/format.js";
import { link, redraw, remember } from "../lib/links.js";
import { session } from "../lib/session.js";
import { driverLink } from "../parts/drivers.js";
import {
  eventColumn,
  partOf,
  pointsColumn,
  reviewColumn,
  roadOrPosition,
} from "../parts/events.js";
import { NO_EVENTS } from "../parts/nothing-yet.js";
import { PARTS } from "../parts/scores.js";
import { isDuring, linkedViews } from "../parts/trip/linked-views.js";
import { loadTrack } from "../parts/trip/track.js";
import { card, emptyCard, heading, notice, stats } from "../ui/blocks.js";
import { button } from "../ui/controls.js";
import { counted, periodName } from "../ui/period.js";
import { table } from "../ui/table.js";

const LISTED = 6;
const START_SLACK_MS = 60_000; // a stored trip may start a little after it was first seen

export default async function tripPage({ id, vehicle, at, kind, event: eventId, part: wanted }) {
  const at_ms = Date.parse(at);
  const trip = id
    ? await get(`/v1/trajectories/${encodeURIComponent(id)}`)
    : await tripOf(vehicle, at_ms);
  if (!trip) {
    const why =
      "A trip is stored a moment after it begins, and only if the vehicle goes far enough.";
    return [
      heading("Trip"),
      emptyCard("No such trip yet", why, h("p", button("Look again", redraw))),
    ];
  }
  remember({ id: trip.id, vehicle: null });
  const [path, part] = [`/v1/trajectories/${trip.id}`, Object.hasOwn(PARTS, wanted) && wanted];
  const [track, events, charged, compared] = await Promise.all([
    loadTrack(path),
    getAll("/v1/events", { trajectory_id: trip.id }),
    getAll("/v1/events", { trajectory_id: trip.id, ...counted() }),
    trip.provisional ? [] : getAll(`${path}/comparisons`, { part: part || null }),
  ]);
  for (const event of events)
    event.points_lost = charged.find(({ id }) => id === event.id)?.points_lost;
  const costliest = compared.sort((a, b) => b.share - a.share).slice(0, LISTED);
  const view = linkedViews(track, events, part ? costliest : []);
  const { matched_share } = track.route.properties;
  const judged = track.slices.filter((slice) => slice.abnormal !== null);
  const ofPart = events.filter((event) => !event.dismissed && partOf(event) === part);
  const opened =
    events.find((event) => String(event.id) === eventId) ??
    events.find((event) => event.kind === kind && isDuring(event, at_ms)) ??
    ofPart.sort((a, b) => b.points_lost - a.points_lost)[0] ??
    (at_ms ? { start: at, end: at } : part && costliest[0]);
  if (opened) view.look(opened);
  const show = (text, thing) =>
    button(
      text,
      () => {
        remember({ event: thing.id, at: null, kind: null });
        view.look(thing);
        view.element.scrollIntoView({ block: "nearest", behavior: "smooth" });
      },
      "link",
    );
  const eventColumns = [
    eventColumn((event) => show(words(event.kind), event)),
    {
      name: "When and where",
      look: "when",
      cell: (event) => [exactClock(event.start), h("small", roadOrPosition(event))],
    },
    pointsColumn,
    reviewColumn(),
  ];
  const comparedColumns = [
    {
      name: "Part",
      cell: (one) => [show(words(one.part), one), h("small", exactClock(one.start))],
    },
    { name: "This trip", look: "number", cell: (one) => comparedValue(one, "") },
    { name: "Usual", look: "number", cell: (one) => comparedValue(one, "usual_") },
  ];
  return [
    heading(`Trip of ${moment(trip.start)}`, {
      above: [
        !session.driverId && h("a", { href: link("drivers") }, "Drivers"),
        driverLink(trip.driver_id),
      ],
      below: `Vehicle ${trip.vehicle_id} · trip ${trip.trip_id}`,
      actions:
        !session.driverId &&
        h(
          "a.button",
          { href: link("destinations", { id: trip.driver_id, trip: trip.id }) },
          "Destinations along it",
        ),
    }),
    stats(
      [
        "Distance",
        distance(track.route.properties.distance_m),
        duration(secondsBetween(trip.start, trip.end)),
      ],
      ["Fixes", number(trip.fixes), fixesRemark(trip)],
      [
        "On known roads",
        percent(matched_share),
        matched_share ? "of the fixes" : "so no road's limit is known",
      ],
      [
        "Abnormal slices",
        number(judged.length ? judged.filter((slice) => slice.abnormal).length : null),
        `of ${count(judged.length, "slice")} that could be judged`,
      ],
    ),
    trip.provisional &&
      notice(
        "plain",
        "Still under way",
        h("p", "Its labels are provisional, and it is scored once it ends."),
      ),
    trip.no_slices_reason && notice("plain", "No behaviour labels", h("p", trip.no_slices_reason)),
    h(
      ".split.top",
      view.element,
      h(
        ".rows",
        card(
          "Events",
          { note: events.length > 0 && `With the points that each cost. Period: ${periodName()}.` },
          events.length
            ? table(eventColumns, events)
            : h("p.muted", trip.provisional ? "They are listed once it ends." : NO_EVENTS),
        ),
        // Speeding is against the limit, so its points are all in the events above.
        part !== "speeding" &&
          card(
            "Against comparable driving",
            { note: part && `${words(part)} only.` },
            costliest.length
              ? table(comparedColumns, costliest)
              : h(
                  "p.muted",
                  trip.provisional
                    ? "It is compared once it ends."
                    : "Where there was other driving to compare it with, none of it stood out.",
                ),
          ),
      ),
    ),
  ];
}

async function tripOf(vehicle_id, at_ms) {
  if (!vehicle_id) return null;
  const to = at_ms ? new Date(at_ms + START_SLACK_MS).toISOString() : null;
  const { items } = await get("/v1/trajectories", { vehicle_id, to, newest_first: true, limit: 1 });
  return items.find((trip) => !at_ms || trip.provisional || Date.parse(trip.end) >= at_ms);
}

const fixesRemark = ({ median_interval_s, fixes_set_aside }) =>
  [
    median_interval_s && `${duration(median_interval_s)} apart`,
    fixes_set_aside && `${number(fixes_set_aside)} set aside`,
  ]
    .filter(Boolean)
    .join("; ");

/** A comparison is of speeds or of accelerations. `prefix` picks this trip's or the usual. */
const comparedValue = (one, prefix) =>
  one.acceleration_mps2 === null
    ? speed(one[`${prefix}speed_kmh`])
    : acceleration(one[`${prefix}acceleration_mps2`]);
