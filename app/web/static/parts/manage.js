// What the pages for the fleet's chores share.

import { getAll } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { here, link, redraw } from "../lib/links.js";
import { may, session } from "../lib/session.js";
import { heading, tabs } from "../ui/blocks.js";
import { button, field, suggestions } from "../ui/controls.js";
import { announce } from "../ui/messages.js";

const open = () => ({
  settings: "Settings",
  vehicles: "Vehicles",
  teams: "Teams",
  ...(!session.limited && { roster: "Roster", roads: "Roads" }),
  ...(may("admin") && { people: "People and keys", privacy: "Erasure and export" }),
});

export const managePage = (options, ...body) =>
  h(
    ".rows.narrow",
    heading(open()[here().page], options),
    tabs(
      "The fleet's chores",
      Object.entries(open()).map(([page, name]) => [name, link(page), page === here().page]),
    ),
    body,
  );

/** For `.then` after a write: says so, and shows the page afresh. */
export const done =
  (title, ...body) =>
  () => {
    announce("good", title, body);
    redraw();
  };

/** A last column of links. `actionsOf(row)` maps their names to what they do. */
export const actionsColumn = (actionsOf) => ({
  name: "Actions",
  look: "number",
  cell: (row) =>
    h(
      ".stacked",
      Object.entries(actionsOf(row)).map(([name, act]) => act && button(name, act, "link")),
    ),
});

/** A text field that suggests the `key` of each item of a list, once that has loaded. */
function suggestingField(label, attributes, path, key, hint) {
  const id = `known-${crypto.getRandomValues(new Uint32Array(1))}`;
  const input = h("input", { list: id, maxlength: 256, autocomplete: "off", ...attributes });
  const shown = field(label, input, hint);
  const suggest = (items) =>
    shown.append(
      suggestions(
        id,
        items.map((item) => item[key]),
      ),
    );
  getAll(path).then(suggest, () => {}); // it can still be typed
  return shown;
}

export const teamField = (value, hint) =>
  suggestingField("Team", { name: "team", value }, "/v1/teams", "name", hint);

export const driverField = (attributes, hint) =>
  suggestingField("Driver", { name: "driver_id", ...attributes }, "/v1/drivers", "driver_id", hint);

export const vehicleField = (attributes, label = "Vehicle") =>
  suggestingField(label, { name: "vehicle_id", ...attributes }, "/v1/vehicles", "vehicle_id");

/** A form's values, with null for each that was left empty. */
export const filled = (values) =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [name, value || null]));
