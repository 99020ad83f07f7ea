// Fields for the fleet's settings, which the Settings page and an import share.

import { send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { session } from "../lib/session.js";
import { units } from "../lib/units.js";
import { field, suggestions } from "../ui/controls.js";

export const CLASSES = {
  car: "Cars",
  van: "Vans",
  truck: "Trucks",
  bus: "Buses",
  motorcycle: "Motorcycles",
};

export const WEEKDAYS = {
  mon: "Monday",
  tue: "Tuesday",
  wed: "Wednesday",
  thu: "Thursday",
  fri: "Friday",
  sat: "Saturday",
  sun: "Sunday",
};

export const zoneNames = () => ["UTC", ...Intl.supportedValuesOf("timeZone")];

export const zoneField = (value) => [
  field(
    "The fleet's time zone",
    h("input", { name: "fleet_zone", value, list: "zones", placeholder: "UTC" }),
    "For its days and times, and for later files whose times have no zone",
  ),
  suggestions("zones", zoneNames()),
];

/** In the user's unit, as its input shows it. */
function capOf(type) {
  const { cap_kmh } = session.settings.scoring[type];
  return cap_kmh ? String(Math.round(cap_kmh / units.km)) : "";
}

export const capInput = (name, type) =>
  h("input", { name, type: "number", min: 5, max: 240, placeholder: "None", value: capOf(type) });

/** A patch of the `scoring` settings. It is empty if the user left the rounded cap as it was. */
export const capChange = (type, typed) =>
  typed === capOf(type) ? {} : { [type]: { cap_kmh: typed ? typed * units.km : null } };

/** Gives the job. */
export const changeSettings = (patch) => send("PATCH", "/v1/settings", patch);
