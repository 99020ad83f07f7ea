// Events in words, in tables and on maps.

import { secondsBetween } from "../lib/calendar.js";
import { ALERT, MUTED } from "../lib/colours.js";
import { h } from "../lib/dom.js";
import {
  acceleration,
  duration,
  limitText,
  moment,
  points,
  position,
  speed,
  words,
} from "../lib/format.js";
import { link } from "../lib/links.js";
import { may, session } from "../lib/session.js";
import { lonLat } from "../map/marks.js";
import { badge } from "../ui/blocks.js";
import { button } from "../ui/controls.js";
import { dispute } from "./coaching/actions.js";
import { correctLimit } from "./corrections.js";
import { dismiss, restore } from "./decisions.js";

export const roadOrPosition = (one) => one.road_name ?? position(one);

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

/** What each event cost its driver in the chosen period. */
export const pointsColumn = {
  name: "Points",
  look: "number",
  cell: (event) => points(event.points_lost),
};

const DISPUTE = {
  name: "Review",
  look: "number",
  cell: (event) =>
    !event.dismissed &&
    h(
      ".stacked",
      button("Dispute", () => dispute(event), "link"),
    ),
};

export const reviewColumn = () =>
  session.driverId
    ? DISPUTE
    : may("review") && {
        name: "Review",
        look: "number",
        cell: (event) =>
          h(
            ".stacked",
            event.dismissed
              ? button("Restore", () => restore(event), "link")
              : button("Dismiss", () => dismiss(event), "link"),
            !event.dismissed &&
              !session.limited &&
              onMappedLimit(event) &&
              button("Correct limit", () => correctLimit(event), "link"),
          ),
      };

const onMappedLimit = (event) =>
  event.kind === "speeding" && event.way_id !== null && event.speed_limit_source !== "vehicle_cap";
