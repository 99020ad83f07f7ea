// Content that takes a while, and what is shown when it fails.

import { Problem } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { notice } from "./blocks.js";

/** Says what went wrong. Anything but a refusal is a fault of the pages, and is logged too. */
export function failure(error, retry, title = "That did not work") {
  if (error.name === "AbortError") return null;
  if (!(error instanceof Problem)) console.error(error);
  const again = retry && h("button", { type: "button", onclick: retry }, "Try again");
  return notice("alert", title, h("p", error.message), again);
}

/** Shows the failure in `place` or, if there is none or the user has left it, above the page. */
export function showFailure(error, place, title) {
  const shown = failure(error, null, title);
  if (place?.isConnected) fill(place, shown);
  else if (shown) {
    document.querySelector("main > .notice")?.remove();
    document.querySelector("main").prepend(shown);
    shown.scrollIntoView({ block: "nearest" });
  }
}

/**
 * An element whose `load(make)` fills it with what `make(isLatest)` gives. Only the latest load
 * shows, so `make` should ask `isLatest()` before it changes anything outside the element.
 */
export function slot(selector = ".slot") {
  const element = h(selector);
  let loads = 0;
  async function run(make) {
    const mine = ++loads;
    const isLatest = () => mine === loads;
    element.setAttribute("aria-busy", "true");
    let content;
    try {
      content = await make(isLatest);
    } catch (error) {
      content = failure(error, () => run(make), "This could not be loaded");
    }
    if (isLatest()) fill(element, content).removeAttribute("aria-busy");
  }
  element.load = (make) => {
    run(make);
    return element;
  };
  return element;
}

/** A slot that loads once, with `meanwhile` in it until then. */
export const later = (make, meanwhile) => fill(slot(), meanwhile).load(make);
