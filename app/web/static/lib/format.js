// Numbers and times, as the user reads them. What is unknown is a dash, never 0.

import { zone } from "./calendar.js";
import { units } from "./units.js";

export const UNKNOWN = "–";
/** A smaller share would round to 0%. */
export const LEAST_SHARE = 0.005;
const STROKED = { ø: "o", ł: "l", đ: "d", ħ: "h", ı: "i", ß: "ss" };

const known =
  (format) =>
  (value, ...rest) =>
    value == null ? UNKNOWN : format(value, ...rest);

export const number = known((value, digits = 0) =>
  value.toLocaleString(undefined, {
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
    signDisplay: "negative",
  }),
);
export const count = (n, noun, plural = `${noun}s`) => `${number(n)} ${n === 1 ? noun : plural}`;
export const percent = known((share) =>
  share > 0 && share < LEAST_SHARE ? "<1%" : `${number(100 * share)}%`,
);
export const finePercent = known((share) => `${number(100 * share, 1)}%`);
export const points = known((lost) => number(Math.round(100 * lost) / 100, 2));
export const acceleration = known((mps2) => `${number(mps2, 1)}\u00a0m/s²`);
export const speed = known((kmh) => `${number(kmh / units.km)}\u00a0${units.speed}`);
/** A sentence from the service, with its speeds in the user's unit. */
export const inUnits = (text) => text.replace(/(\d+(?:\.\d+)?) km\/h/g, (_, kmh) => speed(+kmh));
export const distance = known((m) => {
  const value = m / 1000 / units.km;
  return `${number(value, value < 100 ? 1 : 0)}\u00a0${units.distance}`;
});
export const distanceFromKm = known((km) => distance(1000 * km));
export const duration = known((s) => {
  const minutes = Math.round(s / 60);
  if (s < 100) return `${number(s, s < 1 && s > 0 ? 1 : 0)}\u00a0s`;
  return minutes < 60
    ? `${minutes}\u00a0min`
    : `${Math.floor(minutes / 60)}\u00a0h ${minutes % 60}\u00a0min`;
});
export const position = ({ lat, lon }) => `${lat.toFixed(4)}, ${lon.toFixed(4)}`;

/** `harsh_braking` as "Harsh braking". */
export const words = known((name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " "));

const SOURCES = { highest_of_several: "highest posted" }; // the others read well as they are

/** An inferred limit is the highest that a road with no mapped one could have. */
export function limitText(kmh, source) {
  if (kmh === null) return source === "posted" ? "no limit" : "no known limit";
  const bound = source === "inferred" ? "at most " : "";
  return `limit ${bound}${speed(kmh)} (${SOURCES[source] ?? words(source).toLowerCase()})`;
}

/** For searching: without case, accents, spaces or hyphens, as the service searches. */
export const plain = (text) =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\p{M}\s-]/gu, "")
    .replace(/[øłđħıß]/g, (letter) => STROKED[letter]);

const local = (options) =>
  known((time) => new Date(time).toLocaleString(undefined, { timeZone: zone(), ...options }));

export const day = local({ dateStyle: "medium" });
/** Of a date such as 2024-05-14, which has no zone. */
export const calendarDay = local({ dateStyle: "medium", timeZone: "UTC" });
export const days = (first, last) =>
  new Intl.DateTimeFormat(undefined, { timeZone: zone(), dateStyle: "medium" }).formatRange(
    new Date(first),
    new Date(last),
  );
export const shortDay = local({ day: "numeric", month: "short" });
export const month = local({ month: "short", year: "numeric" });
export const moment = local({ dateStyle: "medium", timeStyle: "short" });
export const momentIn = (timeZone, time) =>
  local({ dateStyle: "medium", timeStyle: "medium", timeZone })(time);
export const clock = local({ timeStyle: "short" });
export const exactClock = local({ timeStyle: "medium" });

export const intervalText = ({ interval }) =>
  interval ? `${Math.floor(interval[0])}–${Math.ceil(interval[1])}` : UNKNOWN;
