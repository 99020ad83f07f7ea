// What drivers have objected to, and what came of it. A driver sees their own.

import { send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { moment, words } from "../lib/format.js";
import { may, session } from "../lib/session.js";
import { reject } from "../parts/coaching/actions.js";
import { coachingHeading } from "../parts/coaching/frame.js";
import { dismiss } from "../parts/decisions.js";
import { eventFigures, eventLink } from "../parts/events.js";
import { actionsColumn, done } from "../parts/manage.js";
import { teamPicker } from "../parts/team-picker.js";
import { badge, card, heading } from "../ui/blocks.js";
import { ask } from "../ui/controls.js";
import { pagedTable } from "../ui/table.js";

const STATES = { waiting: "caution", accepted: "good", rejected: "plain", lapsed: "plain" };
const LAPSED = "The event is gone, or is now another driver's.";

export default async function disputesPage({ team }) {
  const list = (name, state, last, none) =>
    pagedTable(name, "/v1/disputes", { state, team, limit: 10 }, [...COLUMNS, last], () =>
      h("p.muted", none),
    );
  const own = Boolean(session.driverId);
  const actions = actionsColumn((one) =>
    own
      ? { Withdraw: () => withdraw(one) }
      : { Accept: () => dismiss(one.event), Reject: () => reject(one.event) },
  );
  return h(
    ".rows.narrow",
    own
      ? heading("Your disputes", {
          below: "To dispute an event, find it under your score or on its trip.",
        })
      : coachingHeading({ actions: await teamPicker() }),
    card(
      "Waiting",
      {},
      list("waiting", "waiting", (own || may("review")) && actions, "None is waiting."),
    ),
    card("All disputes", {}, list("all", null, OUTCOME, "None yet.")),
  );
}

const COLUMNS = [
  {
    name: "Event",
    look: "event",
    cell: ({ event, kind, start }) => [
      event ? h("a", { href: eventLink(event) }, words(kind)) : words(kind),
      h("small", moment(start)),
      event && h("small", eventFigures(event)),
    ],
  },
  {
    name: "The driver says",
    look: "when text",
    cell: (one) => [one.note, h("small", `${one.driver_id}, ${moment(one.created_at)}`)],
  },
];

const OUTCOME = {
  name: "Outcome",
  look: "text",
  cell: ({ state, answer, answered_by }) => [
    badge(words(state), STATES[state]),
    h("small", state === "lapsed" ? LAPSED : [answered_by, answer].filter(Boolean).join(": ")),
  ],
};

const withdraw = ({ id }) =>
  ask("Withdraw this dispute?", "Withdraw", () =>
    send("DELETE", `/v1/disputes/${id}`).then(done("Dispute withdrawn")),
  );
