// One trip: its fixes and route on a map, linked to its speed against the limit.
// `?event=` opens it at an event, and `?part=` marks where that part of the score lost points.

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
import { link } from "../lib/links.js";
import { driverLink } from "../parts/drivers.js";
import { eventColumn, reviewColumn, roadOrPosition } from "../parts/events.js";
import { NO_EVENTS } from "../parts/nothing-yet.js";
import { PARTS } from "../parts/scores.js";
import { linkedViews } from "../parts/trip/linked-views.js";
import { loadTrack } from "../parts/trip/track.js";
import { card, heading, notice, stats } from "../ui/blocks.js";
import { button } from "../ui/controls.js";
import { table } from "../ui/table.js";

const LISTED = 6;

export default async function tripPage({ id, event: eventId, part }) {
  const path = `/v1/trajectories/${encodeURIComponent(id)}`;
  const trip = await get(path);
  const [track, events, compared] = await Promise.all([
    loadTrack(path),
    getAll("/v1/events", { trajectory_id: trip.id }),
    trip.provisional
      ? []
      : getAll(`${path}/comparisons`, { part: Object.hasOwn(PARTS, part) ? part : null }),
  ]);
  const costliest = compared.sort((a, b) => b.share - a.share).slice(0, LISTED);
  const view = linkedViews(track, events, part ? costliest : []);
  const { matched_share } = track.route.properties;
  const opened = events.find((event) => String(event.id) === eventId);
  if (opened) view.look(opened);
  const show = (text, thing) =>
    button(
      text,
      () => {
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
      above: [h("a", { href: link("drivers") }, "Drivers"), driverLink(trip.driver_id)],
      below: `Vehicle ${trip.vehicle_id} · trip ${trip.trip_id}`,
      actions: h(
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
        number(track.slices.length ? track.slices.filter((slice) => slice.abnormal).length : null),
        `of ${count(track.slices.length, "slice")}`,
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
        card("Events", {}, events.length ? table(eventColumns, events) : h("p.muted", NO_EVENTS)),
        card(
          "Against comparable driving",
          {},
          costliest.length
            ? table(comparedColumns, costliest)
            : h("p.muted", "Nowhere was it found to be faster or harder than usual."),
        ),
      ),
    ),
  ];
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
