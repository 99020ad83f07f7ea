// Who drove which vehicle, and when.

import { getAll, send, url } from "../lib/api.js";
import { addDays, midnight, zone } from "../lib/calendar.js";
import { fill, h } from "../lib/dom.js";
import { count, moment } from "../lib/format.js";
import { redraw } from "../lib/links.js";
import { may, session } from "../lib/session.js";
import { driverLink } from "../parts/drivers.js";
import { actionsColumn, driverField, managePage, vehicleField } from "../parts/manage.js";
import { zoneNames } from "../parts/settings.js";
import { badge, card, empty } from "../ui/blocks.js";
import { ask, button, field, select, suggestions } from "../ui/controls.js";
import { finished } from "../ui/job.js";
import { announce } from "../ui/messages.js";
import { progress } from "../ui/progress.js";
import { pagedTable } from "../ui/table.js";

const FAILING = "The roster could not be changed";
const DATE_ORDERS = { "": "As the file shows", dmy: "Day first", mdy: "Month first" };
const VEHICLES_NAMED = 5;

async function changed() {
  const idle = (await getAll("/v1/roster")).filter((entry) => !entry.has_trips);
  const ids = [...new Set(idle.map((entry) => entry.vehicle_id))];
  const named = ids.slice(0, VEHICLES_NAMED).join(", ") + (ids.length > VEHICLES_NAMED ? "…" : "");
  announce(
    ids.length ? "caution" : "good",
    "Roster saved",
    ids.length
      ? `No trip has moved for ${count(ids.length, "vehicle")} with no trips yet: ${named}. Check the spelling under Vehicles.`
      : "Any trips that it covers have gone to their drivers, with their scores.",
  );
  redraw();
}

export default function rosterPage() {
  const columns = [
    {
      name: "Vehicle",
      look: "event",
      cell: ({ vehicle_id, has_trips }) => [
        vehicle_id,
        !has_trips && [" ", badge("No trips", "caution")],
      ],
    },
    { name: "Driver", look: "text", cell: (entry) => driverLink(entry.driver_id) },
    {
      name: "From",
      look: "when",
      cell: ({ start, end }) => [
        moment(start),
        h("small", `until ${end ? moment(end) : "further notice"}`),
      ],
    },
    may("admin") && actionsColumn((entry) => ({ Delete: () => remove(entry) })),
  ];
  const actions = may("admin") && [
    button("Add an entry", add),
    button("Import a file", importFile, "primary"),
  ];
  const note =
    "A trip goes to whoever had the vehicle at its start. Of two entries, the later start holds.";
  const none = () =>
    empty(
      "No roster yet",
      "Without one, a trip goes to the driver that its fixes name, or else to its vehicle.",
    );
  return managePage(
    {},
    card(
      "Entries",
      { note, actions },
      pagedTable("roster", "/v1/roster", { limit: 25 }, columns, none),
    ),
  );
}

function importFile() {
  const status = h(".slot");
  async function submit({ file, ...options }) {
    const meter = progress();
    fill(status, meter.element);
    const job = meter.send(url("/v1/roster", options), file);
    await finished(job, FAILING, meter.showJob).finally(() => fill(status));
    await changed();
  }
  ask(
    "Import a roster",
    "Import",
    submit,
    field(
      "File",
      h("input", { name: "file", type: "file", required: true }),
      "A CSV or Excel table of vehicle, driver, from and to.",
    ),
    h(
      ".fields",
      field(
        "Its time zone",
        h("input", { name: "timezone", list: "zones", value: session.settings.timezone }),
      ),
      field("Its dates", select({ name: "date_order" }, DATE_ORDERS)),
    ),
    suggestions("zones", zoneNames()),
    field(
      "The present roster",
      select({ name: "replace" }, { false: "Add to it", true: "Replace it" }),
    ),
    status,
  );
}

function add() {
  function submit({ first, last, ...names }) {
    const entry = {
      ...names,
      start: midnight(first),
      end: last ? midnight(addDays(last, 1)) : null,
    };
    return finished(send("POST", "/v1/roster", { items: [entry] }), FAILING).then(changed);
  }
  const date = (name, required) => h("input", { name, type: "date", max: "2999-12-31", required });
  ask(
    "Add to the roster",
    "Add",
    submit,
    h(
      ".fields",
      vehicleField({ required: true }),
      driverField({ required: true }),
      field("First day", date("first", true), `In ${zone()} time`),
      field("Last day", date("last", false), "Empty: until further notice"),
    ),
  );
}

const remove = ({ id, driver_id, vehicle_id }) =>
  ask(
    "Delete this entry?",
    "Delete",
    () => finished(send("DELETE", `/v1/roster/${id}`), FAILING).then(changed),
    h(
      "p",
      `The trips in ${vehicle_id} that it gave to ${driver_id} go back to whoever has them without it.`,
    ),
  );
