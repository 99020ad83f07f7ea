// Calls to the service. A refusal is thrown as a Problem.

import { tab } from "./tab.js";
import { pageSignal } from "./visit.js";

export const MOST_ITEMS = 10_000; // in one page of a list
const UNREACHABLE = { code: "unreachable", detail: "The service cannot be reached." };
const PASSING_STATUSES = [429, 502, 503, 504];
// In place of advice that is meant for programs.
const OUR_WORDS = {
  scope_needed: "Your role or key does not allow this. Ask one of the fleet's admins.",
  limited: "This is about the whole fleet, and you see only a part of it.",
  not_yours: "This is not among what you may see.",
  not_processed: "This trip is still being processed. Try again in a moment.",
};

/** Whether the latest reply said that results are being rebuilt, as after an upgrade. */
export let rebuilding = false;

export class Problem extends Error {
  constructor({ code, detail, status }) {
    super(OUR_WORDS[code] ?? detail);
    Object.assign(this, { code, status });
  }
}

/** Whether the same call may well succeed a moment later. */
export const isPassing = ({ code, status }) =>
  code === UNREACHABLE.code || PASSING_STATUSES.includes(status);

/** A path with its query. Values that are null or empty are left out, and arrays are repeated. */
export function url(path, query = {}) {
  const pairs = Object.entries(query)
    .flatMap(([name, value]) => [value].flat().map((one) => [name, one]))
    .filter(([, value]) => (value ?? "") !== "");
  return pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
}

export const driverPath = (driverId) => `/v1/drivers/${encodeURIComponent(driverId)}`;

/** Rejects with an AbortError if the user leaves the page first. */
export const get = (path, query) => call(url(path, query), { signal: pageSignal() }).then(jsonOf);

/** For `.catch`: null in place of what does not exist. */
export function ifAbsent(error) {
  if (error.status !== 404) throw error;
  return null;
}

/** Goes on after the user has left the page, as a write and the reads that it depends on must. */
export const send = (method, path, body) =>
  call(path, {
    method,
    body: body && JSON.stringify(body),
    headers: body && { "Content-Type": "application/json" },
  }).then(jsonOf);

/** A POST with a key, in place of this tab's session. */
export const sendWithKey = (path, key) =>
  answered(path, { method: "POST", headers: { Authorization: `Bearer ${key}` } }).then(jsonOf);

/** A POST that opens a session, so its refusal does not mean that one has ended. */
export const sendWithoutSession = (path, body) =>
  answered(path, {
    method: "POST",
    body: JSON.stringify(body),
    headers: { "Content-Type": "application/json", "X-Requested-With": "odograph" },
  }).then(jsonOf);

/** Ignores the host in `next`, which behind a proxy may be one that the browser cannot reach. */
export function nextPage(page) {
  const { pathname, search } = new URL(page.next);
  return get(pathname + search);
}

/** Every page of a list. */
export async function getAll(path, query) {
  let page = await get(path, { limit: MOST_ITEMS, ...query });
  let items = page.items;
  while (page.next) items = items.concat((page = await nextPage(page)).items);
  return items;
}

/** A reply that is not JSON, as a File with the name that the service gave it. */
export async function getFile(path, options) {
  const reply = await call(path, options);
  const name = reply.headers.get("Content-Disposition")?.match(/filename="(.*)"/)?.[1];
  const blob = await reply.blob().catch(brokenOff);
  return new File([blob], name ?? "", { type: blob.type });
}

/** Posts a file, calling `onProgress(share)`. Only XMLHttpRequest can report that. */
export function sendFile(path, file, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    const form = new FormData();
    form.append("file", file);
    request.open("POST", path);
    request.responseType = "json";
    for (const header of Object.entries(sessionHeaders())) request.setRequestHeader(...header);
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    request.onerror = () => reject(new Problem(UNREACHABLE));
    request.onload = () =>
      request.status < 400
        ? resolve(request.response)
        : reject(refusal(request.status, request.response));
    request.send(form);
  }).catch(ifSessionEnded);
}

/** The Response to a call in this tab's session. */
export const call = (path, options) =>
  answered(path, { ...options, headers: { ...sessionHeaders(), ...options?.headers } }).catch(
    ifSessionEnded,
  );

/** For `.catch`: a connection that failed, as a Problem. */
export function brokenOff(error) {
  throw error.name === "AbortError" ? error : new Problem(UNREACHABLE);
}

const sessionHeaders = () => ({
  "X-Requested-With": "odograph",
  ...(tab.fleetId && { "Odograph-Fleet": tab.fleetId }),
});

async function answered(path, options) {
  const reply = await fetch(path, options).catch(brokenOff);
  if (!reply.ok) throw refusal(reply.status, await reply.json().catch(() => null));
  rebuilding = reply.headers.has("Odograph-Rebuilding");
  return reply;
}

const jsonOf = (reply) => (reply.status === 204 ? null : reply.json().catch(brokenOff));

/** A proxy's own error page has no `problem`. */
const refusal = (status, problem) =>
  new Problem({ status, detail: `The service did not answer (status ${status}).`, ...problem });

function ifSessionEnded(error) {
  if (error.status === 401) dispatchEvent(new Event("unauthorized"));
  throw error;
}
