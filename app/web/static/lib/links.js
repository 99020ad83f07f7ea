// Addresses of pages. They are in the fragment, so that no proxy logs a driver's name.
// An address holds all that the user has chosen on its page, so Back and a redraw keep that.

import { url } from "./api.js";

/** The chosen period goes with the user from page to page. */
export function link(page, query) {
  const { from, to } = here().query;
  return url(`#/${page}`, { ...query, ...(query && "from" in query ? {} : { from, to }) });
}

export function here() {
  const [, page, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  return { page, query: Object.fromEntries(new URLSearchParams(query)) };
}

/** The address's value of `name` if it is a key of `choices`, or else the first of those. */
export function chosen(name, choices) {
  const value = here().query[name];
  return Object.hasOwn(choices, value) ? value : Object.keys(choices)[0];
}

/** The comma-separated numbers that the address has as `name`. */
export const numbersIn = (name) => here().query[name]?.split(",").map(Number) ?? [];

export const go = (address) => location.assign(address);

/** Note a choice in the address, without drawing the page again. */
export const remember = (changes) =>
  history.replaceState(null, "", url(`#/${here().page}`, { ...here().query, ...changes }));

export const redraw = () => dispatchEvent(new Event("redraw"));
