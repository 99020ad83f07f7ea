// Small bars, for rows of tables and lists.

import { ACCENT } from "../lib/colours.js";
import { h } from "../lib/dom.js";
import { percent } from "../lib/format.js";

const across = (share) => `${100 * share}%`;

const bar = (share, colour = ACCENT) =>
  h(
    "span.bar",
    { "aria-hidden": "true" },
    h("i", { style: { width: across(share), background: colour } }),
  );

export const shareBar = (share, colour) =>
  h("span.share", bar(share ?? 0, colour), h("span", percent(share)));

/** Rows of [name, share, colour], side by side. */
export const stack = (rows) =>
  h(
    "span.bar.stack",
    {
      role: "img",
      "aria-label": rows.map(([name, share]) => `${name} ${percent(share)}`).join(", "),
    },
    rows.map(([name, share, colour]) =>
      h("i", {
        title: `${name}: ${percent(share)}`,
        style: { width: across(share), background: colour },
      }),
    ),
  );

/** A mark within its interval, on a track from 0 to 1. */
export const range = (low, value, high, colour) =>
  h(
    "span.range",
    { "aria-hidden": "true", style: { color: colour } },
    h("i", { style: { left: across(low), width: across(high - low) } }),
    h("b", { style: { left: across(value) } }),
  );

/** Upright bars of these heights. */
export function histogram(name, values, colour) {
  const most = Math.max(...values) || 1;
  const bars = values.map((value) =>
    h("i", { style: { height: across(value / most), background: colour } }),
  );
  return h("span.histogram", { role: "img", "aria-label": name }, bars);
}
