// What a user can say about a file, where its content leaves something open.

import { h } from "../../lib/dom.js";
import { field, form, select, suggestions } from "../../ui/controls.js";
import { zoneNames } from "../settings.js";

export const SPEED_UNITS = { kmh: "km/h", mph: "mph", mps: "m/s", knots: "knots" };
const OPTIONS = {
  timezone: {
    name: "Time zone",
    hint: "Of times with no offset",
    suggest: zoneNames,
  },
  speed_unit: { name: "Speeds are in", choices: SPEED_UNITS },
  date_order: {
    name: "Dates are written",
    choices: { dmy: "day, month, year", mdy: "month, day, year", ymd: "year, month, day" },
  },
  vehicle_id: { name: "Vehicle", hint: "For rows without one" },
  driver_id: { name: "Driver", hint: "For rows without one" },
  date: { name: "Date", hint: "If it has only times of day", type: "date" },
  start_time: { name: "Times count from", hint: "Such as 2024-05-14T10:00+02:00" },
  time_unit: {
    name: "Numeric times count",
    choices: {
      s: "seconds",
      ms: "milliseconds",
      us: "microseconds",
      ns: "nanoseconds",
      excel: "Excel days",
    },
  },
  repeated_hour: {
    name: "When clocks go back, take",
    choices: { first: "the first such hour", second: "the second" },
  },
  week_rollover: {
    name: "Dates 1,024 weeks old",
    choices: { correct: "Correct them", keep: "Keep them" },
  },
  crs: { name: "Coordinate system", hint: "Such as EPSG:27700" },
  degrees_scale: { name: "Units to a degree", hint: "Such as 1000000", type: "number" },
  encoding: { name: "Text encoding", hint: "Such as cp1252" },
};
const COLUMNS = {
  time: "Time",
  lat: "Latitude",
  lon: "Longitude",
  lat_lon: "Latitude-longitude",
  lon_lat: "Longitude-latitude",
  date: "Date",
  speed: "Speed",
  vehicle_id: "Vehicle",
  driver_id: "Driver",
  trip_id: "Trip",
};
const COLUMN = "column.";

/** What the form calls one of the service's parameters, if it has a field for it. */
export const fieldName = (parameter) =>
  OPTIONS[parameter]?.name ?? (COLUMNS[parameter] && `${COLUMNS[parameter]} column`);

function optionField(option, given) {
  const { name, hint, choices, suggest, type } = OPTIONS[option];
  if (choices) return field(name, select({ name: option }, { "": "Automatic", ...choices }, given));
  const list = suggest && suggestions(`${option}-list`, suggest());
  return [
    field(
      name,
      h("input", { name: option, type, value: given, list: list?.id, autocomplete: "off" }),
      hint,
    ),
    list,
  ];
}

const columnField = (ours, given) =>
  field(
    `${COLUMNS[ours]} column`,
    h("input", {
      name: COLUMN + ours,
      value: given,
      placeholder: "Automatic",
      list: "headings",
      autocomplete: "off",
    }),
  );

/**
 * The options that `error` names come first, and the rest are folded away. Gives the `element`, and
 * `changes()`: what the user has typed since, as a retry takes it.
 */
export function optionsForm({ options }, error, retry) {
  const named = (option) =>
    !error || error.detail.includes(`\`${option}`) || error.code === `${option}_needed`;
  const fields = (wanted) => [
    ...Object.keys(OPTIONS)
      .filter((one) => named(one) === wanted)
      .map((one) => optionField(one, options[one])),
    ...(named("columns") === wanted
      ? Object.keys(COLUMNS).map((ours) => columnField(ours, options.columns?.[ours]))
      : []),
  ];
  const [first, rest] = [fields(true), fields(false)];
  const headings = [...(error?.detail.split("Its columns are")[1] ?? "").matchAll(/'([^']+)'/g)];
  const element = form(
    () => retry({ ...changes(), dry_run: true }),
    suggestions(
      "headings",
      headings.map(([, name]) => name),
    ),
    first.length > 0 && h(".fields", first),
    rest.length > 0 && h("details", h("summary", "Other options"), h(".fields", rest)),
    h(".actions", h(error ? "button.primary" : "button", "Check again")),
  );
  const values = () => [...element.querySelectorAll("[name]")].map((one) => [one.name, one.value]);
  const before = new Map(values());
  function changes() {
    const [typed, columns] = [{}, { ...options.columns }];
    for (const [name, value] of values().filter(([name, value]) => value !== before.get(name))) {
      if (!name.startsWith(COLUMN)) typed[name] = value.trim();
      else if (value) columns[name.slice(COLUMN.length)] = value;
      else delete columns[name.slice(COLUMN.length)];
    }
    return {
      ...typed,
      columns: Object.entries(columns).map(([ours, theirs]) => `${ours}=${theirs ?? ""}`),
      forget: ["columns", ...Object.keys(typed)],
    };
  }
  return { element, changes };
}
