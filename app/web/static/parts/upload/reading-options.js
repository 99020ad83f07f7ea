// What a user can say about a file, where its content leaves something open.

import { h } from "../../lib/dom.js";
import { field, form, select } from "../../ui/controls.js";

export const SPEED_UNITS = { kmh: "km/h", mph: "mph", mps: "m/s", knots: "knots" };
const OPTIONS = {
  timezone: {
    name: "Time zone",
    hint: "Of times with no offset",
    suggest: () => ["UTC", ...Intl.supportedValuesOf("timeZone")],
  },
  speed_unit: { name: "Speeds are in", choices: SPEED_UNITS },
  date_order: {
    name: "Dates are written",
    choices: { dmy: "day, month, year", mdy: "month, day, year", ymd: "year, month, day" },
  },
  vehicle_id: { name: "Vehicle", hint: "For rows without one" },
  driver_id: { name: "Driver", hint: "For rows without one" },
  date: { name: "Date", hint: "If it has only times of day", type: "date" },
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
  speed: "Speed",
  vehicle_id: "Vehicle",
  driver_id: "Driver",
  trip_id: "Trip",
};
const COLUMN = "column.";

function optionField(option, given) {
  const { name, hint, choices, suggest, type } = OPTIONS[option];
  if (choices) return field(name, select({ name: option }, { "": "Automatic", ...choices }, given));
  const list =
    suggest &&
    h(
      "datalist",
      { id: `${option}-list` },
      suggest().map((value) => h("option", { value })),
    );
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

/** The options that `error` names come first, and the rest are folded away. */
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
  function submit(values) {
    const given = Object.entries(values).filter(([, value]) => value);
    const columns = given
      .filter(([name]) => name.startsWith(COLUMN))
      .map(([name, theirs]) => `${name.slice(COLUMN.length)}=${theirs}`);
    return retry({
      ...Object.fromEntries(given.filter(([name]) => name in OPTIONS)),
      columns,
      forget: ["columns", ...Object.keys(OPTIONS)],
      dry_run: true,
    });
  }
  const headings = [...(error?.detail.split("Its columns are")[1] ?? "").matchAll(/'([^']+)'/g)];
  return form(
    submit,
    h(
      "datalist",
      { id: "headings" },
      headings.map(([, value]) => h("option", { value })),
    ),
    first.length > 0 && h(".fields", first),
    rest.length > 0 && h("details", h("summary", "Other options"), h(".fields", rest)),
    h(".actions", h(error ? "button.primary" : "button", "Check again")),
  );
}
