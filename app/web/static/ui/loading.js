// Content that takes a while, and what is shown when it fails.

import { Problem } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { redraw } from "../lib/links.js";
import { notice } from "./blocks.js";
import { announce } from "./messages.js";

const FAILED = "That did not work";
const FINAL = [403, 404, 410, 422]; // statuses that the same call would get again
export const REPLACED = "state_gone"; // the code of what a refit has replaced

/** Says what went wrong. Anything but a refusal is a fault of the pages, and is logged too. */
export function failure(error, retry, title = FAILED) {
  if (error.name === "AbortError") return null;
  const action = (text, onclick) => h("button", { type: "button", onclick }, text);
  if (error.code === REPLACED) {
    const why = h("p", "New trips have come, and what it shows has been learned again.");
    return notice("caution", "This page is out of date", why, action("Refresh", redraw));
  }
  // A browser never asks again for a module that has once failed.
  const again =
    error.code === "reload" ? () => location.reload() : !FINAL.includes(error.status) && retry;
  return notice("alert", title, cause(error), again && action("Try again", again));
}

/** Shows the failure in `place` or, if there is none or the user has left it, as a message. */
export function showFailure(error, place, title = FAILED) {
  if (place?.isConnected) fill(place, failure(error, null, title));
  // Once the session has ended, the page that asks for a key says so.
  else if (error.name !== "AbortError" && error.status !== 401)
    announce("alert", title, cause(error));
}

function cause(error) {
  if (error instanceof Problem) return h("p", error.message);
  console.error(error);
  return h("p", "This is a fault in odograph's pages. Reload them to try again.");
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
