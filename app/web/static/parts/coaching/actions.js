// Disputing an event, letting it stand, and recording a talk.

import { driverPath, get, send } from "../../lib/api.js";
import { addDays, dateOf, midnight } from "../../lib/calendar.js";
import { h } from "../../lib/dom.js";
import { moment, words } from "../../lib/format.js";
import { link } from "../../lib/links.js";
import { ask, field, suggestions } from "../../ui/controls.js";
import { slot } from "../../ui/loading.js";
import { HOURS } from "../hours.js";
import { done } from "../manage.js";
import { PARTS } from "../scores.js";

const EVENTS_OFFERED = 8;
const DAYS_BACK = 28;

const named = (event) => `${words(event.kind)}, ${moment(event.start)}`;
const noteInput = (required) => h("textarea", { name: "note", rows: 3, maxlength: 2000, required });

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
  const box = (one) =>
    h(
      "label.check",
      h("input", {
        type: "checkbox",
        name: `event ${one.id}`,
        value: one.id,
        checked: one === event,
      }),
      h("span", named(one), one.road_name && h("small", ` ${one.road_name}`)),
    );
  const others = slot().load(async () => {
    const from = event && midnight(addDays(dateOf(event.start), -DAYS_BACK));
    const { items } = await get("/v1/inbox", { driver_id, from, limit: EVENTS_OFFERED });
    return items.filter((one) => one.id !== event?.id).map(box);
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
      event && box(event),
      others,
    ),
  );
}
