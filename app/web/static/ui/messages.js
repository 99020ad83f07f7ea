// What the user must see wherever they are on a page, or after they have left it.

import { h } from "../lib/dom.js";
import { pageSignal } from "../lib/visit.js";
import { notice } from "./blocks.js";

const GOOD_NEWS_MS = 12_000;

export const messages = h(".messages", { "aria-live": "polite" });

/** Shows a notice, in place of any with its title, and gives it. Only good news goes by itself. */
export function announce(tone, title, ...body) {
  const closer = { type: "button", "aria-label": "Close", onclick: () => shown.remove() };
  const shown = notice(tone, title, body, h("button.quiet.close", closer, "×"));
  for (const earlier of [...messages.children])
    if (earlier.firstChild.textContent === title) earlier.remove();
  messages.append(shown);
  if (tone === "good") setTimeout(() => shown.remove(), GOOD_NEWS_MS);
  return shown;
}

/**
 * For a call that is repeated until it works. Gives `report(error)`, which announces the first of a
 * run of failures. `report(null)` takes that back, as does leaving the page.
 */
export function outage(title) {
  let shown = null;
  function report(error) {
    if (error && error.name !== "AbortError") {
      shown ??= announce("alert", title, h("p", `${error.message} Trying again…`));
    } else {
      shown?.remove();
      shown = null;
    }
  }
  pageSignal().addEventListener("abort", () => report(null));
  return report;
}
