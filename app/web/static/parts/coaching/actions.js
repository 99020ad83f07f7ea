// Disputing an event, letting it stand, and recording a talk.

import { driverPath, get, getAll, send } from "../../lib/api.js";
import { addDays, dateOf, midnight } from "../../lib/calendar.js";
import { fill, h } from "../../lib/dom.js";
import { moment, words } from "../../lib/format.js";
import { link } from "../../lib/links.js";
import { badge } from "../../ui/blocks.js";
import { ask, field, suggestions } from "../../ui/controls.js";
import { slot } from "../../ui/loading.js";
import { HOURS } from "../hours.js";
import { done } from "../manage.js";
import { PARTS } from "../scores.js";

const EVENTS_OFFERED = 8;
const DAYS_BACK = 28;

const named = (event) => `${words(event.kind)}, ${moment(event.start)}`;
const noteInput = (required) => h("textarea", { name: "note", rows: 3, maxlength: 2000, required });

/** The disputes that wait, by the id of their event. */
export async function waitingDisputes(query) {
  const waiting = await getAll("/v1/disputes", { state: "waiting", ...query });
  return new Map(waiting.filter((one) => one.event).map((one) => [one.event.id, one]));
}

/** What the driver says of an event, if they dispute it, and what a talk does to that. */
export const disputeRemark = (dispute) =>
  dispute &&
  h(
    ".disputed",
    h("small", badge("Disputed", "caution"), ` “${dispute.note}”`),
    h("small", "Recording a talk on this event rejects the dispute."),
  );

export const dispute = (event) =>
  ask(
    "Dispute this event",
    "Send",
    (values) =>
      send("POST", `/v1/events/${event.id}/dispute`, values).then(
        done("Dispute sent", h("a", { href: link("disputes") }, "See your disputes")),
      ),
    h("p", `${named(event)}. It counts until a manager has looked at it.`),
    field("What happened", noteInput(true)),
  );

export const confirm = (event, note) =>
  send("POST", `/v1/events/${event.id}/confirmation`, { note: note || null }).then(
    done("Event confirmed", h("a", { href: link("review") }, "Undo it in the review log")),
  );

export const reject = (event) =>
  ask(
    "Reject this dispute?",
    "Reject",
    ({ note }) => confirm(event, note),
    h("p", `${named(event)}. The event goes on counting.`),
    field("Why", noteInput(false), "The driver is shown this, with your name."),
  );

/** The talk is about `event`, if one is given, and any others that the user ticks. */
export function recordTalk(driver_id, event, subject) {
  const today = dateOf(Date.now());
  const remark = h("div");
  const box = (one, below) =>
    h(
      "label.check",
      h("input", {
        type: "checkbox",
        name: `event ${one.id}`,
        value: one.id,
        checked: one === event,
      }),
      h("div", named(one), one.road_name && h("small", ` ${one.road_name}`), below),
    );
  const others = slot().load(async () => {
    const from = event && midnight(addDays(dateOf(event.start), -DAYS_BACK));
    const [{ items }, disputes] = await Promise.all([
      get("/v1/inbox", { driver_id, from, limit: EVENTS_OFFERED }),
      waitingDisputes({ driver_id }),
    ]);
    fill(remark, disputeRemark(disputes.get(event?.id)));
    return items
      .filter((one) => one.id !== event?.id)
      .map((one) => box(one, disputeRemark(disputes.get(one.id))));
  });
  function submit({ date, subject, note, ...ticked }) {
    const talk = {
      date,
      subject,
      note: note || null,
      event_ids: Object.values(ticked).map(Number),
    };
    return send("POST", `${driverPath(driver_id)}/talks`, talk).then(
      done("Talk recorded", h("a", { href: link("talks", { id: driver_id }) }, "See what changes")),
    );
  }
  ask(
    `Record a talk with ${driver_id}`,
    "Record",
    submit,
    h(
      ".fields",
      field(
        "Date",
        h("input", { name: "date", type: "date", value: today, max: today, required: true }),
      ),
      field(
        "Subject",
        h("input", {
          name: "subject",
          list: "subjects",
          maxlength: 256,
          required: true,
          value: subject ?? (event && words(event.kind)),
        }),
      ),
    ),
    suggestions("subjects", [...Object.keys(PARTS).map(words), ...Object.values(HOURS)]),
    field("Note", noteInput(false), "The driver's pages do not show it. Their data export does."),
    h(
      ".checks",
      { role: "group", "aria-label": "Events talked about" },
      event && box(event, remark),
      others,
    ),
  );
}
