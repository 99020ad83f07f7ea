// Who may sign in, and the keys of programs and trackers.

import { send, url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { day, words } from "../lib/format.js";
import { redraw } from "../lib/links.js";
import {
  actionsColumn,
  done,
  driverField,
  filled,
  managePage,
  teamField,
} from "../parts/manage.js";
import { badge, card, empty, notice } from "../ui/blocks.js";
import { ask, button, field, select } from "../ui/controls.js";
import { pagedTable } from "../ui/table.js";

const ROLES = {
  driver: "Driver: sees their own driving, and disputes",
  viewer: "Viewer: only looks",
  manager: "Manager: reviews and coaches",
  admin: "Admin: everything",
};
const SCOPES = {
  read: "Read",
  "read review": "Read, review and coach",
  ingest: "Send fixes",
  "ingest read": "Send fixes and read",
  admin: "Everything",
};
const STATES = {
  active: ["Active", "good"],
  invited: ["Invited"],
  expired: ["Link expired", "caution"],
};
const WHOLE_FLEET = "Empty: the whole fleet.";

const limitOf = ({ team, driver_id }) => h("small", (team && `Team ${team}`) ?? driver_id);

let secret = null; // a link or key that was just made, until the page is drawn with it

export default function peoplePage() {
  const justMade = secret;
  secret = null;
  return managePage(
    {},
    justMade,
    card(
      "People",
      { actions: button("Invite", invite, "primary") },
      pagedTable("people", "/v1/people", { limit: 25 }, PEOPLE, () =>
        empty("Nobody has been invited", "Each person gets a link at which to set their password."),
      ),
    ),
    card(
      "Keys",
      { note: "For programs and trackers.", actions: button("Make a key", makeKey) },
      pagedTable("keys", "/v1/keys", { limit: 25 }, KEYS),
    ),
  );
}

function showOnce(title, label, value, hint) {
  const input = h("input", { readonly: true, value, onfocus: () => input.select() });
  secret = notice("good", title, h(".slot", field(label, input, hint)));
  scrollTo(0, 0);
  redraw();
}

const showLink = ({ name, token }) =>
  showOnce(
    `Pass this link to ${name}`,
    "Invitation link",
    url(`${location.origin}/#/join`, { token, name }),
    "It works once, within seven days, and is shown only now.",
  );

/** A choice, and under it the fields that `fieldsOf(value)` gives. */
function choiceWithFields(label, name, choices, value, fieldsOf) {
  const more = h(".slot", fieldsOf(value));
  const onchange = ({ target }) => fill(more, fieldsOf(target.value));
  return [field(label, select({ name, onchange }, choices, value)), more];
}

const roleFields = ({ role = "driver", team, driver_id }) =>
  choiceWithFields("Role", "role", ROLES, role, (chosen) =>
    chosen === "driver"
      ? driverField({ required: true, value: driver_id }, "As trips and the roster name them.")
      : chosen !== "admin" && teamField(team, WHOLE_FLEET),
  );

const invite = () =>
  ask(
    "Invite a person",
    "Make the link",
    (values) => send("POST", "/v1/people", filled(values)).then(showLink),
    field(
      "Name",
      h("input", { name: "name", required: true, maxlength: 256 }),
      "They sign in with it.",
    ),
    roleFields({}),
  );

const changeRole = (person) =>
  ask(
    `The role of ${person.name}`,
    "Save",
    (values) =>
      send("PUT", `/v1/people/${person.id}/role`, filled(values)).then(done("Role saved")),
    roleFields(person),
  );

const reset = ({ id, name }) =>
  ask(
    `Reset ${name}?`,
    "Reset",
    () => send("POST", `/v1/people/${id}/reset`).then(showLink),
    h("p", "Their password and any earlier link stop working, and you get a new link for them."),
  );

const remove = ({ id, name }) =>
  ask(
    `Remove ${name}?`,
    "Remove",
    () => send("DELETE", `/v1/people/${id}`).then(done("Person removed")),
    h("p", "They can no longer sign in. Their driving, and the decisions that they made, stay."),
  );

const PEOPLE = [
  { name: "Name", look: "text", cell: (person) => person.name },
  { name: "Role", cell: (person) => [words(person.role), limitOf(person)] },
  { name: "State", cell: (person) => badge(...STATES[person.state]) },
  actionsColumn((person) => ({
    "Change role": () => changeRole(person),
    Reset: () => reset(person),
    Remove: () => remove(person),
  })),
];

function makeKey() {
  async function submit(values) {
    const made = await send("POST", "/v1/keys", {
      ...filled(values),
      scopes: values.scopes.split(" "),
    });
    showOnce(`The key ${made.name}`, "Key", made.key, "It is shown only now.");
  }
  ask(
    "Make a key",
    "Make it",
    submit,
    field("Name", h("input", { name: "name", required: true, maxlength: 256 })),
    choiceWithFields("It may", "scopes", SCOPES, "read", (scopes) => [
      scopes.startsWith("read") && teamField(null, WHOLE_FLEET),
      scopes === "read" && driverField({}, "Or only this driver."),
    ]),
  );
}

const revoke = ({ id, name }) =>
  ask(
    `Revoke the key ${name}?`,
    "Revoke",
    () => send("DELETE", `/v1/keys/${id}`).then(done("Key revoked")),
    h("p", "Whatever uses it stops working, and whoever signed in with it is signed out."),
  );

const KEYS = [
  { name: "Name", look: "text", cell: (key) => key.name },
  {
    name: "May",
    cell: (key) => [SCOPES[key.scopes.join(" ")] ?? key.scopes.join(", "), limitOf(key)],
  },
  { name: "Made", look: "extra", cell: (key) => day(key.created_at) },
  actionsColumn((key) => ({ Revoke: () => revoke(key) })),
];
