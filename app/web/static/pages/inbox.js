// The fleet's events that nobody has reviewed, the costliest first.

import { h } from "../lib/dom.js";
import { count, words } from "../lib/format.js";
import { link } from "../lib/links.js";
import { may } from "../lib/session.js";
import {
  confirm,
  disputeRemark,
  recordTalk,
  reject,
  waitingDisputes,
} from "../parts/coaching/actions.js";
import { coachingHeading } from "../parts/coaching/frame.js";
import { dismiss } from "../parts/decisions.js";
import { driverLink } from "../parts/drivers.js";
import { eventColumn, eventLink, pointsColumn, whenAndWhere } from "../parts/events.js";
import { actionsColumn } from "../parts/manage.js";
import { teamPicker } from "../parts/team-picker.js";
import { card, empty, notice } from "../ui/blocks.js";
import { showFailure } from "../ui/loading.js";
import { counted, periodPicker } from "../ui/period.js";
import { pagedTable } from "../ui/table.js";

export default async function inboxPage({ team }) {
  const [waiting, picker] = await Promise.all([waitingDisputes({ team }), teamPicker()]);
  const what = eventColumn((event) => h("a", { href: eventLink(event) }, words(event.kind)));
  const columns = [
    { ...what, cell: (event) => [what.cell(event), disputeRemark(waiting.get(event.id))] },
    { name: "Driver", look: "text", cell: (event) => driverLink(event.driver_id) },
    whenAndWhere,
    pointsColumn,
    may("review") &&
      actionsColumn((event) => ({
        "Record a talk": () => recordTalk(event.driver_id, event),
        ...(waiting.has(event.id)
          ? { "Reject the dispute": () => reject(event) }
          : { Confirm: () => confirm(event).catch((error) => showFailure(error)) }),
        Dismiss: () => dismiss(event),
      })),
  ];
  const none = () => empty("Nothing to review", "No event of this period is waiting.");
  return h(
    ".rows.narrow",
    coachingHeading({ actions: [picker, periodPicker()] }),
    waiting.size > 0 &&
      notice(
        "caution",
        `${count(waiting.size, "dispute")} waiting`,
        h("a", { href: link("disputes", { team }) }, "See what the drivers say"),
      ),
    card(
      "Events to review",
      {
        note: "The costliest first. One that you talk about or confirm still counts, and leaves this list.",
      },
      pagedTable("inbox", "/v1/inbox", { ...counted(), team, limit: 10 }, columns, none),
    ),
  );
}
