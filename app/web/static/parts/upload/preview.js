// What an upload would do, and the form that imports it.

import { send } from "../../lib/api.js";
import { offsetMs, zone } from "../../lib/calendar.js";
import { fill, h } from "../../lib/dom.js";
import { duration, momentIn, number, position, speed, words } from "../../lib/format.js";
import { may, session } from "../../lib/session.js";
import { units } from "../../lib/units.js";
import { badge, card, stats } from "../../ui/blocks.js";
import { button, field, form, select } from "../../ui/controls.js";
import { watch } from "../../ui/job.js";
import { table } from "../../ui/table.js";
import { mayFetchRoads } from "../roads.js";
import { capChange, capInput, changeSettings, CLASSES, zoneField, zoneNames } from "../settings.js";
import { warningsNotice, warningsOf } from "./notes.js";
import { optionsForm } from "./reading-options.js";
import { fixesStat, rejectedRows, sourceFacts } from "./rows.js";

const SAMPLE_ROWS = 5;

export function uploadPreview(preview, upload, retry) {
  const verdict = ({ what, measurable, reason }) =>
    h(
      "li",
      h("div", h("strong", words(what)), h("small", reason)),
      measurable ? badge("Yes", "good") : badge("No"),
    );
  const options = optionsForm(upload, null, retry);
  const differently = h("details", h("summary", "Read it differently"), options.element);
  function openOptions() {
    differently.open = true;
    differently.querySelector("summary").focus();
    differently.scrollIntoView({ behavior: "smooth" });
  }
  const warnings = [
    !preview.trajectories && "It holds no trip: no vehicle moved far enough, or often enough.",
    ...zoneWarnings(preview),
    ...warningsOf(preview),
    ...(preview.same_vehicles ?? []).map(
      ({ detail }) => `${detail} You can do so after the import.`,
    ),
  ];
  return [
    stats(
      fixesStat(preview),
      ["Trips", number(preview.trajectories)],
      ["Vehicles", number(preview.vehicle_count)],
      ["Between fixes", duration(preview.median_interval_s), "the median"],
    ),
    warningsNotice(
      "Check this before you import",
      warnings.filter(Boolean),
      button("Change how it is read", openOptions, "link"),
    ),
    card(
      "Import it",
      { note: "Nothing is stored until you do. Check the preview below first." },
      importForm(upload.options.timezone ?? preview.local_timezone, options, retry),
    ),
    rejectedRows(preview),
    card(
      "How it was read",
      {},
      sourceFacts(preview),
      table(sampleColumns(preview), preview.sample.slice(0, SAMPLE_ROWS)),
      differently,
    ),
    card(
      "What it can show",
      {
        note:
          preview.missing.some(({ what }) => what === "roads") &&
          mayFetchRoads() &&
          "You can get the missing roads with one click after the import.",
      },
      h("ul.list", preview.measurable.map(verdict)),
    ),
  ];
}

/** Times that were read in the wrong zone look right there, so compare it with the fixes' own. */
function zoneWarnings({ sources, sample, local_timezone }) {
  if (!local_timezone) return [];
  const offset = (name) => offsetMs(Date.parse(sample[0].time), name);
  return [...new Set(sources.map((source) => source.timezone))]
    .filter((name) => zoneNames().includes(name) && offset(name) !== offset(local_timezone))
    .map(
      (name) =>
        `Its times were read as ${name} time, but the fixes lie in ${local_timezone}. If the file has local times, set “Time zone” to that.`,
    );
}

/** Asks for the vehicles' class and speed cap, since maps rarely hold those of trucks and buses. */
function importForm(likelyZone, options, retry) {
  const { scoring, timezone } = session.settings;
  const capField = h("div");
  const showCap = (type) =>
    fill(
      capField,
      field(
        `Speed cap of all the fleet's ${CLASSES[type].toLowerCase()}, in ${units.speed}`,
        capInput("cap", type),
        "Not only this file's. Changing it scores their earlier trips again.",
      ),
    );
  async function submit({ vehicle_type, cap, fleet_zone }) {
    // What was typed counts, whether or not it was checked again.
    const reading = options.changes();
    if (may("admin")) {
      const first = !(await send("GET", "/v1/trajectories?limit=1")).items.length;
      const patch = { scoring: capChange(vehicle_type, cap) };
      if (first && vehicle_type !== scoring.default_vehicle_type)
        patch.scoring.default_vehicle_type = vehicle_type;
      if (fleet_zone?.trim()) patch.timezone = fleet_zone.trim();
      if (patch.timezone || Object.keys(patch.scoring).length)
        watch(await changeSettings(patch), "The new settings could not be applied");
    }
    await retry({ ...reading, vehicle_type });
  }
  const element = form(
    submit,
    h(
      ".fields.spread",
      field(
        "These vehicles are",
        select(
          { name: "vehicle_type", onchange: ({ target }) => showCap(target.value) },
          CLASSES,
          scoring.default_vehicle_type,
        ),
        "Unless the file says otherwise",
      ),
      may("admin") && [showCap(scoring.default_vehicle_type), !timezone && zoneField(likelyZone)],
    ),
    h(".actions", h("button.primary", "Import")),
  );
  options.element.addEventListener("input", ({ target }) => {
    if (target.name === "timezone" && element.fleet_zone) element.fleet_zone.value = target.value;
  });
  return element;
}

function sampleColumns({ local_timezone }) {
  const shown = local_timezone ?? zone();
  return [
    { name: "Vehicle", cell: (fix) => fix.vehicle_id },
    { name: "Driver", look: "extra", cell: (fix) => fix.driver_id ?? fix.vehicle_id },
    { name: `Time in ${shown}`, cell: (fix) => momentIn(shown, fix.time) },
    { name: "Position", cell: position },
    { name: "Speed", look: "number", cell: (fix) => speed(fix.speed_kmh) },
  ];
}
