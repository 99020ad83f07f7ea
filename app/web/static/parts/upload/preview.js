// What an upload would do, and the form that imports it.

import { send } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { day, duration, exactClock, number, position, speed, words } from "../../lib/format.js";
import { may, refreshSettings, session } from "../../lib/session.js";
import { units } from "../../lib/units.js";
import { badge, card, stats } from "../../ui/blocks.js";
import { field, form, select } from "../../ui/controls.js";
import { table } from "../../ui/table.js";
import { optionsForm } from "./reading-options.js";
import { fixesStat, rejectedRows, sourceFacts } from "./rows.js";

const SAMPLE_ROWS = 5;
const CLASSES = {
  car: "Cars",
  van: "Vans",
  truck: "Trucks",
  bus: "Buses",
  motorcycle: "Motorcycles",
};

export function uploadPreview(preview, upload, retry) {
  const verdict = ({ what, measurable, reason }) =>
    h(
      "li",
      h("div", h("strong", words(what)), h("small", reason)),
      measurable ? badge("Yes", "good") : badge("No"),
    );
  return [
    stats(
      fixesStat(preview),
      ["Trips", number(preview.trajectories)],
      ["Vehicles", number(preview.vehicle_count)],
      ["Between fixes", duration(preview.median_interval_s), "the median"],
    ),
    card(
      "Import it",
      { note: "Nothing is stored until you do. Check the preview below first." },
      importForm(retry),
    ),
    rejectedRows(preview),
    card(
      "How it was read",
      {},
      sourceFacts(preview),
      table(SAMPLE, preview.sample.slice(0, SAMPLE_ROWS)),
      h("details", h("summary", "Read it differently"), optionsForm(upload, null, retry)),
    ),
    card(
      "What it can show",
      {
        note:
          preview.missing.length > 0 &&
          "You can get the missing roads with one click after the import.",
      },
      h("ul.list", preview.measurable.map(verdict)),
    ),
  ];
}

/** Asks for the vehicles' class and speed cap, since maps rarely hold those of trucks and buses. */
function importForm(retry) {
  const { scoring } = session.settings;
  const capOf = (type) =>
    scoring[type].cap_kmh ? String(Math.round(scoring[type].cap_kmh / units.km)) : "";
  const cap = h("input", {
    name: "cap",
    type: "number",
    min: 5,
    max: 240,
    placeholder: "None",
    value: capOf(scoring.default_vehicle_type),
  });
  const onchange = (event) => (cap.value = capOf(event.target.value));
  async function submit({ vehicle_type, cap }) {
    if (may("admin")) {
      const first = !(await send("GET", "/v1/trajectories?limit=1")).items.length;
      const changes = {};
      if (first && vehicle_type !== scoring.default_vehicle_type)
        changes.default_vehicle_type = vehicle_type;
      if (cap !== capOf(vehicle_type))
        changes[vehicle_type] = { cap_kmh: cap ? cap * units.km : null };
      if (Object.keys(changes).length)
        await send("PATCH", "/v1/settings", { scoring: changes }).then(refreshSettings);
    }
    await retry({ vehicle_type });
  }
  return form(
    submit,
    h(
      ".fields",
      field(
        "These vehicles are",
        select({ name: "vehicle_type", onchange }, CLASSES, scoring.default_vehicle_type),
        "Unless the file says otherwise",
      ),
      may("admin") &&
        field(`Their speed cap, in ${units.speed}`, cap, "Applies on and off known roads"),
    ),
    h(".actions", h("button.primary", "Import")),
  );
}

const SAMPLE = [
  { name: "Vehicle", cell: (fix) => fix.vehicle_id },
  { name: "Driver", look: "extra", cell: (fix) => fix.driver_id ?? fix.vehicle_id },
  { name: "Time", cell: (fix) => `${day(fix.time)}, ${exactClock(fix.time)}` },
  { name: "Position", cell: position },
  { name: "Speed", look: "number", cell: (fix) => speed(fix.speed_kmh) },
];
