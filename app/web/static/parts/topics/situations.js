// The values of a topic's signals, in words.

import { number, speed, words } from "../../lib/format.js";

export const timeOfDay = (hours) =>
  new Date(Math.round(2 * hours) * 1_800_000).toLocaleTimeString(undefined, {
    timeZone: "UTC",
    timeStyle: "short",
  });

const FORMATS = { speed_kmh: speed, time_of_day_h: timeOfDay };
const valueText = (name, value) => FORMATS[name]?.(value) ?? `${words(name)} ${number(value, 1)}`;

export const signalName = ({ name }) => words(name.replace(/_(kmh|h)$/, ""));

/** The middles of a signal's first and last bins. */
export const rangeText = ({ name, bins }) =>
  [bins[0], bins.at(-1)].map(({ centre }) => valueText(name, centre));

export const situationText = (values) =>
  Object.entries(values)
    .filter(([, value]) => value !== null)
    .map(([name, value]) => (name === "time_of_day_h" ? "around " : "") + valueText(name, value))
    .join(", ");
