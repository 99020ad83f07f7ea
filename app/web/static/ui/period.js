// The period that a page covers: local dates in its address, both included.

import { get } from "../lib/api.js";
import { addDays, dateOf, midnight } from "../lib/calendar.js";
import { h } from "../lib/dom.js";
import { day } from "../lib/format.js";
import { go, here, linkWith } from "../lib/links.js";
import { ask, field } from "./controls.js";
import { showFailure } from "./loading.js";

const SPANS_DAYS = [7, 30, 90];

/** As the API takes it. */
export function period() {
  const { from, to } = here().query;
  const valid = (date) => /^\d{4}-\d\d-\d\d$/.test(date) && !Number.isNaN(Date.parse(date));
  return {
    from: valid(from) ? midnight(from) : null,
    to: valid(to) ? midnight(addDays(to, 1)) : null,
  };
}

export function periodName() {
  const { from, to } = period();
  const last = to && day(Date.parse(to) - 1);
  if (from && to) return `${day(from)} to ${last}`;
  return from ? `From ${day(from)}` : to ? `Until ${last}` : "All time";
}

/** An export may be months old, so "latest" counts back from the fleet's last trip. */
async function latest(days) {
  const { items } = await get("/v1/trajectories", { newest_first: true, limit: 1 });
  const to = dateOf(items[0]?.start ?? Date.now());
  go(linkWith({ from: addDays(to, 1 - days), to }));
}

function chooseDates() {
  const date = (name) => h("input", { name, type: "date", value: here().query[name] });
  const submit = async (dates) => {
    const [from, to] =
      dates.from && dates.to ? [dates.from, dates.to].sort() : [dates.from, dates.to];
    go(linkWith({ from, to }));
  };
  ask(
    "Choose dates",
    "Show",
    submit,
    field("First day", date("from")),
    field("Last day", date("to")),
  );
}

export function periodPicker() {
  const choices = [
    ...(period().from || period().to ? [[periodName(), () => {}]] : []),
    ["All time", () => go(linkWith({ from: null, to: null }))],
    ...SPANS_DAYS.map((days) => [`Latest ${days} days`, () => latest(days)]),
    ["Choose dates…", chooseDates],
  ];
  async function onchange({ target }) {
    const [, choose] = choices[target.selectedIndex];
    target.selectedIndex = 0;
    try {
      await choose();
    } catch (error) {
      showFailure(error);
    }
  }
  return h(
    "select",
    { "aria-label": "Period", onchange },
    choices.map(([name]) => h("option", name)),
  );
}
