// Who is in which team.

import { driverPath, getAll, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { day, number } from "../lib/format.js";
import { link } from "../lib/links.js";
import { may } from "../lib/session.js";
import { driverLink } from "../parts/drivers.js";
import { actionsColumn, done, filled, managePage, teamField } from "../parts/manage.js";
import { noTripsYet } from "../parts/nothing-yet.js";
import { card } from "../ui/blocks.js";
import { ask } from "../ui/controls.js";
import { pagedTable, table } from "../ui/table.js";

const TEAMS = [
  { name: "Team", cell: ({ name }) => h("a", { href: link("report", { team: name }) }, name) },
  { name: "Named drivers", look: "number", cell: (team) => number(team.drivers.length) },
  { name: "Vehicles", look: "number", cell: (team) => number(team.vehicles.length) },
];

export default async function teamsPage() {
  const teams = await getAll("/v1/teams");
  const columns = [
    { name: "Driver", cell: (driver) => driverLink(driver.driver_id) },
    { name: "Team", look: "text", cell: (driver) => driver.team },
    { name: "Last trip", look: "extra", cell: (driver) => day(driver.last_end) },
    may("admin") && actionsColumn((driver) => ({ "Set team": () => place(driver) })),
  ];
  const note =
    "A team sees its drivers, in any vehicle. Where no driver is named, the vehicle's team counts.";
  return managePage(
    {},
    teams.length > 0 && card("Teams", {}, table(TEAMS, teams)),
    card(
      "Drivers",
      { note },
      pagedTable("drivers", "/v1/drivers", { limit: 25 }, columns, noTripsYet),
    ),
  );
}

const place = ({ driver_id, team }) =>
  ask(
    `The team of ${driver_id}`,
    "Save",
    (values) => send("PATCH", driverPath(driver_id), filled(values)).then(done("Team saved")),
    teamField(team, "Type a new name to start a team, or nothing to leave it."),
  );
