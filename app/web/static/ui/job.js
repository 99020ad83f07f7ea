// Following a job to its end.

import { get, Problem, sendFile } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { percent, words } from "../lib/format.js";

const POLL_S = 0.5;
const STAGES = {
  locate: "Finding where roads are missing",
  "fetch roads": "Downloading roads",
  "read roads": "Reading roads",
  "store roads": "Storing roads",
  "find trajectories": "Finding the trips on them",
  preview: "Checking the file",
  read: "Reading the file",
  cut: "Cutting trips",
  match: "Matching roads and slicing",
  fit: "Learning the fleet's behaviour",
  label: "Labelling slices",
  baselines: "Learning what is usual",
  score: "Scoring",
  drivers: "Learning destinations",
};

/** A progress bar, which can `send` a file and `follow` a job. */
export function progress() {
  const [bar, stage, share] = [
    h("progress", { "aria-label": "Progress" }),
    h("span", "Starting"),
    h("span.muted"),
  ];
  const element = h(
    ".progress",
    { "aria-busy": "true" },
    h("p", { role: "status" }, stage, share),
    bar,
  );
  function show(text, done) {
    [stage.textContent, share.textContent, bar.value] = [text, percent(done), done];
  }
  return {
    element,
    send: (path, file) => sendFile(path, file, (done) => show(`Sending ${file.name}`, done)),
    follow: (job) =>
      ended(job, (now) =>
        show(
          now.state === "queued" ? "Waiting for a worker" : (STAGES[now.stage] ?? words(now.stage)),
          now.progress,
        ),
      ),
  };
}

async function ended(job, onChange = () => {}) {
  while (!job.finished_at) {
    onChange(job);
    job = await get(`/v1/jobs/${job.id}`, { wait: POLL_S });
  }
  return job;
}

/** The result of a job that has ended, or else its error, thrown. */
export function resultOf(job) {
  if (job.state !== "succeeded")
    throw new Problem(job.error ?? { detail: "The job was cancelled." });
  return job.result;
}

/** The result of the job that a call is starting. */
export const finished = async (starting) => resultOf(await ended(await starting));
