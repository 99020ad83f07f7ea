// Dates and instants in the time zone that the pages show.

import { session } from "./session.js";

export const DAY_S = 86_400;
export const DAY_MS = 1000 * DAY_S;
const ISO_LOCALE = "sv"; // Swedish writes 2024-05-14 08:30:00

/** The one in which the service counts the fleet's days. */
export const zone = () => session.settings.timezone ?? "UTC";

export const secondsBetween = (start, end) => (Date.parse(end) - Date.parse(start)) / 1000;

/** How far local clocks are ahead of UTC at that time. */
export function offsetMs(time, timeZone = zone()) {
  const clocks = new Date(time).toLocaleString(ISO_LOCALE, { timeZone });
  return Date.parse(`${clocks.replace(" ", "T")}Z`) - Math.floor(time / 1000) * 1000;
}

/** The local date of a time, as 2024-05-14. */
export const dateOf = (time) => new Date(time).toLocaleDateString(ISO_LOCALE, { timeZone: zone() });

export const addDays = (date, more) =>
  new Date(Date.parse(date) + more * DAY_MS).toISOString().slice(0, 10);

/** The instant at which a local date begins. */
export function midnight(date) {
  const utc = Date.parse(date);
  return new Date(utc - offsetMs(utc - offsetMs(utc))).toISOString();
}
