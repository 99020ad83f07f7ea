// The settings that matter to a fleet. The rest are in the API.

import { h } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { may, session } from "../lib/session.js";
import { units } from "../lib/units.js";
import { done, managePage } from "../parts/manage.js";
import { changeSettings, CLASSES, WEEKDAYS, zoneNames } from "../parts/settings.js";
import { card } from "../ui/blocks.js";
import { ask, field, form, select, suggestions } from "../ui/controls.js";
import { finished } from "../ui/job.js";

const TYPES = Object.keys(CLASSES);
const LIGHT = ["car", "van", "motorcycle"];

// A setting is { paths, element, read() }. Only one that the user has changed is sent, so that
// neither rounding nor another's change meanwhile is written back.
const valueAt = (path) => path.split(".").reduce((part, name) => part[name], session.settings);
const forEach = (types, name) => types.map((type) => `scoring.${type}.${name}`);

function setting(paths, label, input, parse, hint) {
  const before = input.value;
  const read = () => (input.value === before ? undefined : input.value ? parse(input.value) : null);
  return { paths: [paths].flat(), element: field(label, input, hint), read };
}

/** The stored value is `unit` times the one shown. */
function amount(paths, label, { unit = 1, hint, placeholder = "Default", ...bounds }) {
  const [first, ...others] = [paths].flat().map(valueAt);
  const varies = others.some((other) => other !== first);
  const value = varies || first === null ? "" : +(first / unit).toFixed(1);
  const input = h("input", {
    type: "number",
    step: "any",
    value,
    placeholder: varies ? "Varies by type" : placeholder,
    ...bounds,
  });
  return setting(paths, label, input, (text) => text * unit, hint);
}

const minutes = (path, label, min, max, hint) =>
  amount(path, `${label}, minutes`, { unit: 60, min, max, hint });

const clock = (path, label) =>
  setting(path, label, h("input", { type: "time", value: valueAt(path).slice(0, 5) }), String);

const choice = (path, label, choices, parse, hint) =>
  setting(path, label, select({}, choices, String(valueAt(path))), parse, hint);

function workDays() {
  const before = valueAt("hours.work_days");
  const boxes = Object.keys(WEEKDAYS).map((value) =>
    h("input", { type: "checkbox", value, checked: before.includes(value) }),
  );
  const ticked = () => boxes.filter((box) => box.checked).map((box) => box.value);
  const days = h(
    ".actions",
    boxes.map((box) => h("label.check", box, words(box.value))),
  );
  return {
    paths: ["hours.work_days"],
    element: h(
      ".field.whole",
      { role: "group", "aria-label": "Working days" },
      h("span", "Working days"),
      days,
    ),
    read: () => (String(ticked()) === String(before) ? undefined : ticked()),
  };
}

/** Rows of [title, note, settings]. */
const groups = () => [
  [
    "Time",
    null,
    [
      setting(
        "timezone",
        "The fleet's time zone",
        h("input", { value: session.settings.timezone, list: "zones", placeholder: "UTC" }),
        (name) => name.trim(),
        "For its days and times, and for later files whose times have no zone",
      ),
      amount("retention_days", "Keep data for, days", {
        min: 1,
        max: 36500,
        step: 1,
        placeholder: "For ever",
        hint: "Anything older is erased",
      }),
    ],
  ],
  [
    "Hours",
    "They are shown beside the score, and are no part of it.",
    [
      clock("hours.work_from", "Work starts"),
      clock("hours.work_to", "Work ends"),
      clock("hours.night_from", "Night starts"),
      clock("hours.night_to", "Night ends"),
      workDays(),
      minutes("hours.idling_s", "Idling from", 1, 120),
      amount("hours.stint_s", "A long stint from, hours", { unit: 3600, min: 0.5, max: 24 }),
      minutes("hours.break_s", "A break from", 5, 720),
    ],
  ],
  [
    `Speed caps, in ${units.speed}`,
    "A cap holds on and off known roads. Changing it scores all past trips again.",
    TYPES.map((type) =>
      amount(`scoring.${type}.cap_kmh`, CLASSES[type], {
        unit: units.km,
        min: 5,
        max: 240,
        placeholder: "None",
      }),
    ),
  ],
  [
    "Speeding",
    "The larger tolerance applies. An inferred limit is the highest that a road with no mapped one could have. It can show that someone sped, but never clears them.",
    [
      amount(forEach(TYPES, "tolerance_kmh"), `Tolerance, ${units.speed}`, {
        unit: units.km,
        min: 0,
        max: 60,
      }),
      amount(forEach(TYPES, "tolerance_share"), "Tolerance, % of the limit", {
        unit: 0.01,
        min: 0,
        max: 100,
      }),
      amount(forEach(TYPES, "min_speeding_s"), "For at least, seconds", { min: 0, max: 3600 }),
      choice(
        "scoring.inferred_limits",
        "Inferred limits",
        { true: "Use them", false: "Do not use them" },
        JSON.parse,
      ),
    ],
  ],
  [
    "Harsh driving, in m/s²",
    "For vehicles other than trucks and buses, which have lower thresholds of their own.",
    ["acceleration", "braking", "cornering"].map((name) =>
      amount(forEach(LIGHT, `harsh_${name}_mps2`), words(name), { min: 1, max: 100 }),
    ),
  ],
  [
    "Trips and ranks",
    null,
    [
      minutes("cutting.stop_s", "A stop ends a trip after", 0.5, 30),
      amount("scoring.min_ranked_km", `Rank a driver from, ${units.distance}`, {
        unit: units.km,
        min: 0,
        max: 100_000,
      }),
      choice(
        "scoring.default_vehicle_type",
        "A vehicle with no type is a",
        Object.fromEntries(TYPES.map((type) => [type, words(type)])),
        String,
      ),
    ],
  ],
];

function patchOf(settings) {
  const patch = {};
  for (const { paths, read } of settings.filter((one) => one.read() !== undefined))
    for (const names of paths.map((path) => path.split("."))) {
      const last = names.pop();
      names.reduce((part, name) => (part[name] ??= {}), patch)[last] = read();
    }
  return patch;
}

export default function settingsPage() {
  const shown = groups();
  function submit() {
    const patch = patchOf(shown.flatMap(([, , settings]) => settings));
    const save = () =>
      finished(changeSettings(patch), "The new settings could not be applied").then(
        done("Settings saved", "Every score follows them."),
      );
    if (!patch.retention_days) return save();
    const warning = `All driving older than ${patch.retention_days} days will be erased, now and from now on. This cannot be undone.`;
    ask("Erase older driving?", "Save and erase", save, h("p", warning));
  }
  const cards = shown.map(([title, note, settings]) =>
    card(
      title,
      { note },
      h(
        ".fields",
        settings.map((one) => one.element),
      ),
    ),
  );
  return managePage(
    {
      below: `Of the fleet ${session.fleetName}.${may("admin") ? "" : " Only an admin can change them."}`,
    },
    form(
      submit,
      h("fieldset", { disabled: !may("admin") }, cards, suggestions("zones", zoneNames())),
      h(
        ".actions",
        may("admin") && h("button.primary", "Save"),
        h(
          "small",
          "The advanced settings, of the methods themselves, are ",
          h("a", { href: "/docs#/Fleet/get_settings" }, "in the API"),
          ".",
        ),
      ),
    ),
  );
}
