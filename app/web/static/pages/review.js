// The record of reviewers' decisions, each of which can be undone.

import { send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { moment, speed, words } from "../lib/format.js";
import { link, redraw } from "../lib/links.js";
import { may } from "../lib/session.js";
import { decidedBy } from "../parts/events.js";
import { card, empty, heading } from "../ui/blocks.js";
import { ask, button } from "../ui/controls.js";
import { finished } from "../ui/job.js";
import { pagedTable } from "../ui/table.js";

export default function reviewPage() {
  const event = {
    name: "Event",
    cell: (one) => [words(one.kind), h("small", `${one.vehicle_id}, ${moment(one.start)}`)],
  };
  const limit = {
    name: "Limit",
    cell: (one) => [
      speed(one.limit_kmh),
      h("small", `Way ${one.way_id}, ${one.direction.replace("both", "both directions")}`),
    ],
  };
  return h(
    ".rows.narrow",
    heading("Review log", {
      above: h("a", { href: link("fleet") }, "Fleet"),
      below: "Decisions are made beside each event, and outlast any reprocessing.",
    }),
    card("Dismissed events", {}, decisions("/v1/dismissals", event, "No event has been dismissed")),
    card(
      "Corrected limits",
      {},
      decisions("/v1/limit-corrections", limit, "No limit has been corrected"),
    ),
  );
}

function decisions(path, subject, none) {
  const undo = ({ id }) =>
    ask(
      "Undo this decision?",
      "Undo",
      () =>
        finished(send("DELETE", `${path}/${id}`), "The decision could not be undone").then(redraw),
      h("p", "Scores will follow. The record of it stays."),
    );
  const state = (one) =>
    one.undone_at
      ? ["Undone", h("small", decidedBy(one.undone_by, one.undone_at))]
      : may("admin")
        ? h(
            ".stacked",
            button("Undo", () => undo(one), "link"),
          )
        : "In force";
  const columns = [
    subject,
    {
      name: "Why",
      cell: (one) => [one.note, h("small", decidedBy(one.created_by, one.created_at))],
    },
    { name: "State", look: "right", cell: state },
  ];
  return pagedTable(path.split(/[/-]/).at(-1), path, { limit: 10 }, columns, () => empty(none));
}
