// A bar for a file that is being sent, and for the job that follows.

import { sendFile } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { percent, words } from "../lib/format.js";

const STAGES = {
  start: "Starting",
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

/** Gives the `element`, `send(path, file)`, and `showJob(job)` for each change of a job. */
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
    showJob: (job) =>
      show(
        job.state === "queued" ? "Waiting for a worker" : (STAGES[job.stage] ?? words(job.stage)),
        job.progress,
      ),
  };
}
