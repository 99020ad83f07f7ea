// The record of reviewers' decisions, each of which can be undone.
// `?correction=` shows that one on a map.

import { get, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { moment, words } from "../lib/format.js";
import { here, link } from "../lib/links.js";
import { may, session } from "../lib/session.js";
import { coachingHeading } from "../parts/coaching/frame.js";
import { extentMap, limitChange, streetName } from "../parts/corrections.js";
import { decide, decidedBy, whyColumn } from "../parts/decisions.js";
import { driverLink } from "../parts/drivers.js";
import { actionsColumn, done } from "../parts/manage.js";
import { card, empty } from "../ui/blocks.js";
import { ask, button } from "../ui/controls.js";
import { later, showFailure } from "../ui/loading.js";
import { pagedTable } from "../ui/table.js";

const ROWS = 10;

export default function reviewPage({ correction }) {
  return h(
    ".rows.narrow",
    coachingHeading({
      below: "Decisions are made beside each event, and outlast any reprocessing.",
    }),
    correction && later(() => onMap(`/v1/limit-corrections/${encodeURIComponent(correction)}`)),
    card("Dismissed events", {}, decisions("dismissals", DISMISSAL, "No event has been dismissed")),
    card("Confirmed events", {}, confirmations()),
    card(
      "Corrected limits",
      {},
      decisions("limit-corrections", CORRECTION, "No limit has been corrected"),
    ),
  );
}

async function onMap(path) {
  const [record, extent] = await Promise.all([get(path), get(`${path}/extent`)]);
  const note = limitChange(record) + (record.undone_at ? ". Undone." : "");
  return card(streetName(record), { note }, extentMap(extent));
}

const DISMISSAL = [
  {
    name: "Event",
    look: "event",
    cell: ({ kind, start, trajectory_id, event_id, road_name }) => [
      trajectory_id
        ? h(
            "a",
            { href: link("trip", { id: trajectory_id, event: event_id, at: start, kind }) },
            words(kind),
          )
        : words(kind),
      h("small", [moment(start), road_name].filter(Boolean).join(", ")),
    ],
  },
  {
    name: "Driver",
    look: "when",
    cell: ({ driver_id, vehicle_id }) => [
      driver_id && driverLink(driver_id),
      h("small", `Vehicle ${vehicle_id}`),
    ],
  },
];

const CORRECTION = [
  {
    name: "Street",
    look: "event",
    cell: (one) =>
      h("a", { href: link("review", { ...here().query, correction: one.id }) }, streetName(one)),
  },
  { name: "Limit", look: "when", cell: limitChange },
];

function confirmations() {
  const undo = ({ id }) =>
    send("DELETE", `/v1/confirmations/${id}`).then(done("Decision undone"), (error) =>
      showFailure(error),
    );
  const columns = [
    ...DISMISSAL,
    whyColumn((one) => ({ ...one, note: one.talk_id ? "Talked about" : one.note })),
    may("review") && actionsColumn((one) => ({ Undo: () => undo(one) })),
  ];
  const none = () => empty("No event has been confirmed");
  return pagedTable("confirmations", "/v1/confirmations", { limit: ROWS }, columns, none);
}

function decisions(name, subject, none) {
  const undo = ({ id }) =>
    ask(
      "Undo this decision?",
      "Undo",
      () => decide("Decision undone", "DELETE", `/v1/${name}/${id}`),
      h("p", "Scores will follow. The record of it stays."),
    );
  const state = (one) =>
    one.undone_at
      ? ["Undone", h("small", decidedBy(one.undone_by, one.undone_at))]
      : may("review") && (name === "dismissals" || !session.limited)
        ? h(
            ".stacked",
            button("Undo", () => undo(one), "link"),
          )
        : "In force";
  const columns = [...subject, whyColumn(), { name: "State", look: "right", cell: state }];
  return pagedTable(name, `/v1/${name}`, { limit: ROWS }, columns, () => empty(none));
}
