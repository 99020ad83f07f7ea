// What live vehicles are doing, in colours and words.

import { shareBar } from "../../charts/bars.js";
import { ALERT, category, LABELS, UNLABELLED } from "../../lib/colours.js";
import { h } from "../../lib/dom.js";
import {
  clock,
  distance,
  exactClock,
  inUnits,
  moment,
  number,
  speed,
  words,
} from "../../lib/format.js";
import { link } from "../../lib/links.js";
import { facts, notice, swatch } from "../../ui/blocks.js";
import { button } from "../../ui/controls.js";
import { driverLink } from "../drivers.js";
import { placeRow, restRow } from "../places.js";

export const PARKED = "#46525d";
const LISTED = 100;

export const vehicleColour = (vehicle) =>
  !vehicle.driving ? PARKED : vehicle.abnormal ? ALERT : (LABELS[vehicle.label] ?? UNLABELLED);

export const activity = (vehicle) =>
  vehicle.driving
    ? words(
        [
          vehicle.speed_kmh !== null && speed(vehicle.speed_kmh),
          vehicle.label && `lately ${vehicle.label}`, // of its last slice, which may be over
          vehicle.abnormal && "abnormal",
        ]
          .filter(Boolean)
          .join(" · ") || "driving",
      )
    : `Last seen ${moment(vehicle.time)}`;

export const vehicleList = (vehicles, choose) => [
  h(
    "ul.list.long",
    vehicles.slice(0, LISTED).map((one) =>
      h(
        "li",
        swatch(vehicleColour(one)),
        h(
          "div",
          button(one.vehicle_id, () => choose(one.vehicle_id), "link"),
          h("small", activity(one)),
        ),
      ),
    ),
  ),
  vehicles.length > LISTED &&
    h("small", `And ${number(vehicles.length - LISTED)} more. Search, or pick one on the map.`),
  !vehicles.length && h("p.muted", "No vehicle or driver has that name."),
];

export const vehicleDetails = (vehicle, back) => [
  h(".card-head", h("h3", vehicle.vehicle_id), button("All vehicles", back, "link")),
  facts(
    ["Driver", driverLink(vehicle.driver_id)],
    ["Now", activity(vehicle)],
    vehicle.driving && ["Latest fix", exactClock(vehicle.time)],
    vehicle.estimate && [
      "Likely end",
      `About ${clock(vehicle.estimate.arrival)}. Four trips in five end in the circle, within ${distance(vehicle.estimate.radius_m)} of its middle.`,
    ],
    [
      "Trip",
      h(
        "a",
        { href: link("trip", { vehicle: vehicle.vehicle_id, at: vehicle.trip_start }) },
        vehicle.trip_start ? `Began ${moment(vehicle.trip_start)}` : "Its latest",
      ),
    ],
  ),
  vehicle.abnormal &&
    notice(
      "caution",
      "Abnormal driving",
      vehicle.reasons.map((reason) => h("p", inUnits(reason))),
    ),
  vehicle.warnings.map((warning) => h("small", warning)),
  vehicle.destinations.length > 0 &&
    h(
      "ul.list",
      { "aria-label": "Likely destinations" },
      vehicle.destinations.map((place, k) =>
        placeRow(
          place,
          category(k),
          `About ${clock(place.arrival)}${place.basis === "fleet" ? ", going by other drivers" : ""}`,
          shareBar(place.probability, category(k)),
        ),
      ),
      restRow("Elsewhere", vehicle.destinations),
    ),
];
