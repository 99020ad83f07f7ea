// Events in words, in tables and on maps, and a reviewer's decisions about them.

import { send } from "../lib/api.js";
import { secondsBetween } from "../lib/calendar.js";
import { ALERT, MUTED } from "../lib/colours.js";
import { h } from "../lib/dom.js";
import { acceleration, duration, moment, position, speed, words } from "../lib/format.js";
import { link, redraw } from "../lib/links.js";
import { may } from "../lib/session.js";
import { units } from "../lib/units.js";
import { lonLat } from "../map/marks.js";
import { badge } from "../ui/blocks.js";
import { ask, button, field, select } from "../ui/controls.js";
import { finished } from "../ui/job.js";

const LIMITS = { highest_of_several: "highest posted" }; // other sources read well as they are

export const roadOrPosition = (one) => one.road_name ?? position(one);

/** An inferred limit is the highest that a road with no mapped one could have. */
export function limitText(kmh, source) {
  if (kmh === null) return "no known limit";
  const bound = source === "inferred" ? "at most " : "";
  return `limit ${bound}${speed(kmh)} (${LIMITS[source] ?? words(source).toLowerCase()})`;
}

export function eventFigures(event) {
  const { kind, start, end, speed_kmh, speed_limit_kmh, speed_limit_source } = event;
  return kind === "speeding"
    ? `Up to ${speed(speed_kmh)} for ${duration(secondsBetween(start, end))}; ${limitText(speed_limit_kmh, speed_limit_source)}`
    : `${acceleration(event.acceleration_mps2)} at ${speed(speed_kmh)}`;
}

export const eventMark = (event, more) => ({
  at: lonLat(event),
  colour: event.dismissed ? MUTED : ALERT,
  radius: 6,
  tip: () => `${words(event.kind)}\n${eventFigures(event)}`,
  ...more,
});

/** The part of the score that an event counts towards. */
export const partOf = ({ kind }) => kind.replace("harsh_", "");

export const eventLink = (event) => link("trip", { id: event.trajectory_id, event: event.id });

export const decidedBy = (keyName, time) => `By the key “${keyName}”, ${moment(time)}`;

export const eventColumn = (title) => ({
  name: "Event",
  look: "event",
  cell: (event) => [
    title(event),
    event.dismissed && [" ", badge("Dismissed")],
    h("small", eventFigures(event)),
  ],
});

export const whenAndWhere = {
  name: "When and where",
  look: "when",
  cell: (event) => [moment(event.start), h("small", roadOrPosition(event))],
};

export const reviewColumn = () =>
  may("admin") && {
    name: "Review",
    look: "number",
    cell: (event) =>
      h(
        ".stacked",
        event.dismissed
          ? button("Restore", () => restore(event), "link")
          : button("Dismiss", () => dismiss(event), "link"),
        !event.dismissed &&
          onMappedLimit(event) &&
          button("Correct limit", () => correct(event), "link"),
      ),
  };

const onMappedLimit = (event) =>
  event.kind === "speeding" && event.way_id !== null && event.speed_limit_source !== "vehicle_cap";
const decide = (method, path, body) =>
  finished(send(method, path, body), "The review could not be applied").then(redraw);
const noteField = () =>
  field(
    "Why",
    h("input", { name: "note", maxlength: 2000 }),
    "Recorded with the name of your key.",
  );

const dismiss = (event) =>
  ask(
    "Dismiss this event?",
    "Dismiss",
    ({ note }) => decide("POST", `/v1/events/${event.id}/dismissal`, { note: note || null }),
    h(
      "p",
      `${words(event.kind)}, ${moment(event.start)}. It stays listed and stops counting. You can undo this.`,
    ),
    noteField(),
  );

const restore = (event) =>
  ask(
    "Restore this event?",
    "Restore",
    () => decide("DELETE", `/v1/dismissals/${event.dismissal_id}`),
    h("p", "It will count towards the score again."),
  );

const correct = (event) =>
  ask(
    "Correct this road's limit",
    "Correct",
    ({ limit, direction, note }) =>
      decide("POST", "/v1/limit-corrections", {
        way_id: event.way_id,
        direction,
        limit_kmh: limit * units.km,
        note: note || null,
      }),
    h(
      "p",
      `${roadOrPosition(event)} is taken to be ${speed(event.speed_limit_kmh)}. Every driver's events and scores on this stretch will follow.`,
    ),
    h(
      ".fields",
      field(
        `True limit, in ${units.speed}`,
        h("input", { name: "limit", type: "number", min: 5, max: 240, required: true }),
      ),
      field(
        "For",
        select(
          { name: "direction" },
          { both: "Both directions", [event.direction]: "This direction only" },
        ),
      ),
    ),
    noteField(),
  );
