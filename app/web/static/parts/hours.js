// The kinds of hours, in words.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { duration, UNKNOWN, words } from "../lib/format.js";
import { link } from "../lib/links.js";
import { session } from "../lib/session.js";
import { later } from "../ui/loading.js";
import { period } from "../ui/period.js";

export const HOURS = {
  idling: "Idling",
  night: "At night",
  long_stint: "In long stints",
  out_of_hours: "Outside working hours",
};

export const hoursText = (hours) =>
  hours == null ? UNKNOWN : hours ? duration(3600 * hours) : "None";

/** A driver's totals in a line, to go under their score. */
export const hoursLine = (id) =>
  later(async () => {
    const { total } = await get("/v1/hours", { driver_id: id, ...period() });
    const each = Object.entries(HOURS).map(([kind, name]) => [
      " ",
      h("a", { href: link("hours", { id, kind }) }, name),
      `: ${total[kind] ? hoursText(total[kind].hours).toLowerCase() : "not measurable"}.`,
    ]);
    return h("small", "Not in the score.", each);
  });

/** What counts as this kind, by the fleet's settings. */
export function ruleOf(kind) {
  const set = session.settings.hours;
  const span = (name) => `${set[`${name}_from`].slice(0, 5)} to ${set[`${name}_to`].slice(0, 5)}`;
  return {
    idling: `standing ${duration(set.idling_s)} or more, engine on`,
    night: span("night"),
    long_stint: `over ${duration(set.stint_s)} with no ${duration(set.break_s)} break`,
    out_of_hours: `work is ${span("work")}, ${set.work_days.map(words).join(" ") || "never"}`,
  }[kind];
}
