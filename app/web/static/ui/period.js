// The period that a page covers: the fleet's days in its address, both included.

import { get, Problem } from "../lib/api.js";
import { addDays, dateOf } from "../lib/calendar.js";
import { h } from "../lib/dom.js";
import { calendarDay } from "../lib/format.js";
import { go, here, link } from "../lib/links.js";
import { ask, field } from "./controls.js";
import { showFailure } from "./loading.js";
import { withoutPages } from "./table.js";

const SPANS_DAYS = [7, 30, 90];
const [EARLIEST, LATEST] = ["1900-01-01", "2999-12-31"];

const isDate = (text) =>
  /^\d{4}-\d\d-\d\d$/.test(text) &&
  text >= EARLIEST &&
  text <= LATEST &&
  new Date(text).toJSON()?.startsWith(text);

/** The first and last days. What is not a date leaves that end open, as `periodName` shows. */
function ends() {
  const { from, to } = here().query;
  const dates = [from, to].map((date) => (isDate(date) ? date : null));
  return dates.includes(null) ? dates : dates.sort();
}

export const isLimited = () => ends().some(Boolean);

/** As the API takes it. */
export function period() {
  const [first, last] = ends();
  return { from: first, to: last && addDays(last, 1) };
}

/** For a list of trips or events: those that the period's scores count. */
export const counted = () => ({ ...period(), counted: true });

export function periodName() {
  const [first, last] = ends().map((date) => date && calendarDay(date));
  if (first && last) return first === last ? first : `${first} to ${last}`;
  return first ? `From ${first}` : last ? `Until ${last}` : "All time";
}

const show = (from, to) => go(link(here().page, { ...withoutPages(here().query), from, to }));

/** An export may be months old, so "latest" counts back from the fleet's last trip. */
async function latest(days) {
  const { items } = await get("/v1/trajectories", { counted: true, newest_first: true, limit: 1 });
  const to = dateOf(items[0]?.start ?? Date.now());
  show(addDays(to, 1 - days), to);
}

function chooseDates() {
  const [first, last] = ends();
  const date = (name, value) => h("input", { name, type: "date", value });
  async function submit({ from, to }) {
    if ([from, to].some((given) => given && !isDate(given)))
      throw new Problem({ detail: "Write the year with four digits, such as 2024." });
    show(...(from && to ? [from, to].sort() : [from, to]));
  }
  ask(
    "Choose dates",
    "Show",
    submit,
    field("First day", date("from", first)),
    field("Last day", date("to", last)),
  );
}

export function periodPicker() {
  const choices = [
    ...(isLimited() ? [[periodName(), () => {}]] : []),
    ["All time", () => show(null, null)],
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
