// Following a job to its end: on the page that began it or, once the user has left, anywhere.

import { get, isPassing, Problem, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { here, link } from "../lib/links.js";
import { session } from "../lib/session.js";
import { tab } from "../lib/tab.js";
import { pageSignal, pause } from "../lib/visit.js";
import { announce, outage } from "./messages.js";

const POLL_S = 0.5;
const RETRY_MS = 1000;
const WATCH_MS = 2000;

// The browser keeps each job whose end the user has not seen, with the title of its failure.
const keyPrefix = () => `odograph.job.${tab.fleetId}.`;
const forget = (id) => localStorage.removeItem(keyPrefix() + id);
const followed = new Set(); // by the present page
const reported = new Set();

/** If this job fails and no page is following it, `watchJobs` will say so under this title. */
export const watch = (job, failing) => localStorage.setItem(keyPrefix() + job.id, failing);

/** The job that a call is starting, once it has ended. A break in the connection is waited out. */
export async function ended(starting, failing, onChange = () => {}) {
  const [signal, trouble] = [pageSignal(), outage("The work goes on, but its progress is unknown")];
  let job = await starting;
  watch(job, failing);
  signal.throwIfAborted();
  followed.add(job.id);
  signal.addEventListener("abort", () => followed.delete(job.id));
  while (!job.finished_at) {
    onChange(job);
    try {
      job = await get(`/v1/jobs/${job.id}`, { wait: POLL_S });
      trouble(null);
    } catch (error) {
      if (!isPassing(error)) throw error;
      trouble(error);
      await pause(RETRY_MS);
    }
    signal.throwIfAborted();
  }
  forget(job.id);
  return job;
}

/** The same job's result, or else its error, thrown. */
export async function finished(starting, failing, onChange) {
  const job = await ended(starting, failing, onChange);
  if (job.state !== "succeeded")
    throw new Problem(job.error ?? { detail: "The job was cancelled." });
  return job.result;
}

/** Runs for as long as the tab is open. */
export async function watchJobs() {
  for (;;) {
    await pause(WATCH_MS);
    if (document.hidden || !session.scopes) continue;
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(keyPrefix()));
    for (const id of keys.map((key) => key.slice(keyPrefix().length)))
      if (!followed.has(id) && !reported.has(id)) await reportIfFailed(id);
  }
}

async function reportIfFailed(id) {
  const job = await send("GET", `/v1/jobs/${id}`).catch(({ status }) => {
    if (status === 404) forget(id);
  });
  const failing = localStorage.getItem(keyPrefix() + id);
  if (!job?.finished_at || !failing) return;
  if (job.state !== "failed") return forget(id);
  if (job.upload_id && here().query.id === job.upload_id) return; // its own page is about to say so
  const next = job.upload_id
    ? h("a", { href: link("upload", { id: job.upload_id }) }, "See why, and try again")
    : h("p", job.error.detail);
  reported.add(id);
  // It comes again after a reload, until the user has answered it.
  const shown = announce("alert", failing, next);
  shown.addEventListener("click", ({ target }) => {
    if (!target.closest("a, button")) return;
    forget(id);
    shown.remove();
  });
}
