// Calls to the service. A refusal is thrown as a Problem.

import { pageSignal } from "./visit.js";

const CSRF = { "X-Requested-With": "odograph" };
const UNREACHABLE = {
  code: "unreachable",
  detail: "The service cannot be reached. Is it running?",
};

export class Problem extends Error {
  constructor({ code, detail, status }) {
    super(detail);
    Object.assign(this, { code, status });
  }
}

/** A path with its query. Values that are null or empty are left out, and arrays are repeated. */
export function url(path, query = {}) {
  const pairs = Object.entries(query)
    .flatMap(([name, value]) => [value].flat().map((one) => [name, one]))
    .filter(([, value]) => (value ?? "") !== "");
  return pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
}

export const driverPath = (driverId) => `/v1/drivers/${encodeURIComponent(driverId)}`;

/** Rejects with an AbortError if the user leaves the page first. */
export const get = (path, query) => call(url(path, query), { signal: pageSignal() });

/** For `.catch`: null in place of what does not exist. */
export function ifAbsent(error) {
  if (error.status !== 404) throw error;
  return null;
}

/** Goes on after the user has left the page, as a write and the reads that it depends on must. */
export const send = (method, path, body, headers) =>
  call(path, {
    method,
    body: body && JSON.stringify(body),
    headers: { ...CSRF, ...(body && { "Content-Type": "application/json" }), ...headers },
  });

/** Ignores the host in `next`, which behind a proxy may be one that the browser cannot reach. */
export function nextPage(page) {
  const { pathname, search } = new URL(page.next);
  return get(pathname + search);
}

/** Every page of a list that belongs to one trip or one driver. */
export async function getAll(path, query) {
  let page = await get(path, { limit: 10000, ...query });
  let items = page.items;
  while (page.next) items = items.concat((page = await nextPage(page)).items);
  return items;
}

/** Posts a file, calling `onProgress(share)`. Only XMLHttpRequest can report that. */
export function sendFile(path, file, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    const form = new FormData();
    form.append("file", file);
    request.open("POST", path);
    request.responseType = "json";
    request.setRequestHeader(...Object.entries(CSRF)[0]);
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    request.onerror = () => reject(new Problem(UNREACHABLE));
    request.onload = () =>
      request.status < 400
        ? resolve(request.response)
        : reject(refusal(request.status, request.response));
    request.send(form);
  });
}

async function call(path, options) {
  const reply = await fetch(path, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Problem(UNREACHABLE);
  });
  if (!reply.ok) throw refusal(reply.status, await reply.json().catch(() => null));
  return reply.status === 204 ? null : reply.json();
}

function refusal(status, problem) {
  if (status === 401) dispatchEvent(new Event("unauthorized"));
  return new Problem({ status, detail: `The service answered with status ${status}.`, ...problem });
}
