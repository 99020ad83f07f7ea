// Handing a driver their data, and erasing a driver, a vehicle or a period.

import { driverPath, Problem, send } from "../lib/api.js";
import { addDays } from "../lib/calendar.js";
import { h } from "../lib/dom.js";
import { calendarDay, count } from "../lib/format.js";
import { done, driverField, filled, managePage, vehicleField } from "../parts/manage.js";
import { card } from "../ui/blocks.js";
import { ask, field, form, saveFile } from "../ui/controls.js";
import { finished } from "../ui/job.js";

export default function privacyPage() {
  const date = (name) => h("input", { name, type: "date", max: "2999-12-31" });
  return managePage(
    {},
    card(
      "Export a driver's data",
      { note: "Their fixes, trips, events, places, talks and disputes, as a ZIP of CSV files." },
      form(
        ({ driver_id }) => saveFile(`${driverPath(driver_id)}/export`),
        h(".fields", driverField({ required: true })),
        h(".actions", h("button", "Export")),
      ),
    ),
    card(
      "Erase",
      {
        note: "What matches all that you fill in goes, with everything that came of it. A driver alone also loses their login, talks and disputes.",
      },
      form(
        confirm,
        h(
          ".fields",
          driverField({}),
          vehicleField({}),
          field("First day", date("first")),
          field("Last day", date("last")),
        ),
        h(".actions", h("button", "Erase…")),
      ),
    ),
  );
}

function confirm(values) {
  const { driver_id, vehicle_id, first, last } = filled(values);
  const what = [
    driver_id && `of the driver ${driver_id}`,
    vehicle_id && `in the vehicle ${vehicle_id}`,
    first && `from ${calendarDay(first)}`,
    last && `to the end of ${calendarDay(last)}`,
  ].filter(Boolean);
  if (!what.length) throw new Problem({ detail: "Name a driver, a vehicle or a day." });
  // These two refuse an id that is not known, so that a slip does not look like success.
  const whole =
    what.length === 1 &&
    ((driver_id && driverPath(driver_id)) ??
      (vehicle_id && `/v1/vehicles/${encodeURIComponent(vehicle_id)}`));
  async function erase() {
    const job = whole
      ? send("DELETE", whole)
      : send("POST", "/v1/erasures", {
          driver_id,
          vehicle_id,
          from: first,
          to: last && addDays(last, 1),
        });
    const { fixes } = await finished(job, "The erasure has not finished");
    done(fixes ? "Erased" : "No fix matched", `${count(fixes, "fix", "fixes")} erased.`)();
  }
  ask(
    "Erase for good?",
    "Erase",
    erase,
    h("p", `All driving ${what.join(" ")} will be erased. This cannot be undone.`),
    h(
      "p",
      "Other drivers' scores in those months may move, since the fleet's standard is fitted again without it.",
    ),
    field(
      "Type ERASE to go on",
      h("input", { name: "sure", required: true, pattern: "ERASE", autocomplete: "off" }),
    ),
  );
}
