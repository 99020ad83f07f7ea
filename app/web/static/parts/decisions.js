// A reviewer's decisions about events: making them, confirming them and undoing them.

import { send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, moment, words } from "../lib/format.js";
import { link, redraw } from "../lib/links.js";
import { ask, field } from "../ui/controls.js";
import { finished } from "../ui/job.js";
import { announce } from "../ui/messages.js";

/** Sends a decision, waits for the scores to follow, and says so under the title `done`. */
export async function decide(done, method, path, body) {
  const job = send(method, path, body);
  const { trajectories } = await finished(job, "A review could not be applied");
  announce(
    "good",
    done,
    h("p", `${count(trajectories, "trip")} scored again.`),
    h("a", { href: link("review") }, "See the review log"),
  );
  redraw();
}

export const noteField = () =>
  field(
    "Why",
    h("input", { name: "note", maxlength: 2000 }),
    "Recorded with your name. The driver can read it.",
  );

export const dismiss = (event) =>
  ask(
    "Dismiss this event?",
    "Dismiss",
    ({ note }) =>
      decide("Event dismissed", "POST", `/v1/events/${event.id}/dismissal`, { note: note || null }),
    h(
      "p",
      `${words(event.kind)} by ${event.driver_id}, ${moment(event.start)}. It stops counting, and is listed as dismissed. You can undo this.`,
    ),
    noteField(),
  );

export const restore = (event) =>
  ask(
    "Restore this event?",
    "Restore",
    () => decide("Event restored", "DELETE", `/v1/dismissals/${event.dismissal_id}`),
    h("p", "It will count towards the score again."),
  );

export const decidedBy = (name, time) => `By “${name}”, ${moment(time)}`;

/** `decisionOf(row)` gives the record of a row's decision. */
export const whyColumn = (decisionOf = (row) => row) => ({
  name: "Why",
  look: "text note",
  cell(row) {
    const { note, created_by, created_at } = decisionOf(row);
    return [note, h("small", decidedBy(created_by, created_at))];
  },
});
