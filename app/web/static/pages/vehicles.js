// Every vehicle: its name, type and team, and when it was last heard.

import { send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { moment, words } from "../lib/format.js";
import { may, session } from "../lib/session.js";
import {
  actionsColumn,
  done,
  filled,
  managePage,
  teamField,
  vehicleField,
} from "../parts/manage.js";
import { CLASSES } from "../parts/settings.js";
import { empty } from "../ui/blocks.js";
import { ask, field, select } from "../ui/controls.js";
import { finished } from "../ui/job.js";
import { pagedTable } from "../ui/table.js";

const pathOf = ({ vehicle_id }) => `/v1/vehicles/${encodeURIComponent(vehicle_id)}`;
const defaultType = () => `${words(session.settings.scoring.default_vehicle_type)}, by default`;

export default function vehiclesPage() {
  const columns = [
    {
      name: "Vehicle",
      look: "text",
      cell: ({ name, vehicle_id, merged_into }) => [
        name ?? vehicle_id,
        h("small", merged_into ? `Another id of ${merged_into}` : name && vehicle_id),
      ],
    },
    {
      name: "Type",
      look: "extra",
      cell: (one) =>
        !one.merged_into && (one.type ? words(one.type) : h("span.muted", defaultType())),
    },
    { name: "Team", look: "text", cell: (one) => one.team },
    { name: "Last seen", cell: (one) => !one.merged_into && moment(one.last_seen) },
    may("admin") &&
      actionsColumn((one) =>
        one.merged_into ? {} : { Edit: () => edit(one), Merge: () => merge(one) },
      ),
  ];
  const none = () =>
    session.team
      ? empty(
          "No vehicle is in your team",
          "You still see your drivers' trips, in any vehicle. An admin can put vehicles in the team.",
        )
      : empty("No vehicles yet", "They appear with their first fixes.");
  return managePage(
    {},
    h(".card", pagedTable("vehicles", "/v1/vehicles", { limit: 25 }, columns, none)),
  );
}

function edit(vehicle) {
  const types = Object.keys(CLASSES).map((type) => [type, words(type)]);
  function submit(values) {
    const changes = Object.entries(filled(values)).filter(
      ([name, value]) => value !== vehicle[name],
    );
    const job = send("PATCH", pathOf(vehicle), Object.fromEntries(changes));
    return finished(job, "The vehicle could not be changed").then(done("Vehicle saved"));
  }
  ask(
    `Edit ${vehicle.vehicle_id}`,
    "Save",
    submit,
    field("Name", h("input", { name: "name", maxlength: 256, value: vehicle.name })),
    field(
      "Type",
      select({ name: "type" }, new Map([["", defaultType()], ...types]), vehicle.type ?? ""),
      "It decides the limits and thresholds. Its trips are scored again.",
    ),
    teamField(vehicle.team, "Type a new name to start a team."),
  );
}

const merge = (vehicle) =>
  ask(
    `Merge another id into ${vehicle.vehicle_id}`,
    "Merge",
    (values) =>
      finished(
        send("POST", `${pathOf(vehicle)}/merge`, values),
        "The vehicles could not be merged",
      ).then(done("Vehicles merged")),
    h(
      "p",
      "For one vehicle that came under two ids. Past and future fixes of the other become this one's. This cannot be undone.",
    ),
    vehicleField({ name: "other_id", required: true }, "The other id"),
  );
