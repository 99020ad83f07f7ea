// Drop a file, check its preview, import it. `?id=` shows one upload's preview or result.

import { get, send, url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, moment, percent } from "../lib/format.js";
import { go, link, redraw } from "../lib/links.js";
import { may } from "../lib/session.js";
import { ifStillHere } from "../lib/visit.js";
import { isRoadFile, roadsCard } from "../parts/roads.js";
import { inPageWords } from "../parts/upload/notes.js";
import { uploadPreview } from "../parts/upload/preview.js";
import { optionsForm } from "../parts/upload/reading-options.js";
import { uploadResult } from "../parts/upload/result.js";
import { badge, card, empty, heading, notice } from "../ui/blocks.js";
import { ask, button, filePicker } from "../ui/controls.js";
import { ended, finished, watch } from "../ui/job.js";
import { later, showFailure } from "../ui/loading.js";
import { progress } from "../ui/progress.js";
import { pagedTable } from "../ui/table.js";

const failing = ({ name }) => `${name} was not imported`;

export default async function uploadPage({ id }) {
  if (!may("ingest")) {
    return [
      heading("Upload"),
      empty("This key can only read", "Sign in with a key that has the scope ingest or admin."),
    ];
  }
  return h(".rows.narrow", id ? await oneUpload(id) : start());
}

function start() {
  const roads = roadsCard();
  return [
    heading("Upload", { below: "You see how a file was read before anything is stored." }),
    dropZone(roads.add),
    roads.element,
    card(
      "Earlier uploads",
      {},
      pagedTable("uploads", "/v1/uploads", { limit: 10 }, COLUMNS, () => h("p.muted", "None yet.")),
    ),
  ];
}

function dropZone(addRoads) {
  const status = h(".slot");
  async function take([file, ...others]) {
    if (!file) return;
    if (others.length)
      return fill(
        status,
        notice(
          "caution",
          "One file at a time",
          h("p", "To send several at once, put them in a ZIP."),
        ),
      );
    if (isRoadFile(file))
      return may("admin")
        ? addRoads(file)
        : fill(status, notice("caution", "Only an admin key can add roads"));
    const meter = progress();
    fill(status, h(".card", meter.element));
    try {
      const job = await meter.send(url("/v1/trajectories", { dry_run: true }), file);
      watch(job, failing(file));
      if (zone.isConnected) go(link("upload", { id: job.upload_id }));
    } catch (error) {
      showFailure(error, status, `${file.name} could not be sent`);
    }
  }
  function highlight(event) {
    event.preventDefault();
    zone.classList.toggle("over", event.type === "dragover");
  }
  const zone = h(
    ".drop",
    {
      ondragover: highlight,
      ondragleave: highlight,
      ondrop(event) {
        highlight(event);
        take(event.dataTransfer.files);
      },
    },
    h("h2", "Drop a GPS export here"),
    h(
      "p.muted",
      "CSV, Excel, GPX, JSON and more, plain, gzipped or in a ZIP. Each row needs a time and a position.",
    ),
    filePicker("Choose a file", "primary", take),
  );
  return [zone, status];
}

async function oneUpload(id) {
  const path = `/v1/uploads/${encodeURIComponent(id)}`;
  const upload = await get(path);
  const refresh = ifStillHere(redraw);
  async function retry(options) {
    watch(await send("POST", url(`${path}/retry`, options)), failing(upload));
    refresh();
  }
  const meter = progress();

  const waiting = h(
    ".card",
    meter.element,
    h("small", "You can leave this page. The work goes on."),
  );
  const remove = () =>
    ask(
      "Delete this upload?",
      "Delete",
      () =>
        finished(send("DELETE", path), `${upload.name} could not be deleted`).then(() =>
          go(link("upload")),
        ),
      h(
        "p",
        "Its fixes go, with the trips and scores that came of them. Fixes that another upload also sent stay.",
      ),
    );
  return [
    heading(upload.name, {
      above: h("a", { href: link("upload") }, "Upload"),
      below: `Sent ${moment(upload.created_at)}`,
      actions: may("admin") && button("Delete", remove),
    }),
    h(
      ".rows",
      later(
        async () => outcome(upload, await ended(upload.job, failing(upload), meter.showJob), retry),
        waiting,
      ),
    ),
  ];
}

function outcome(upload, job, retry) {
  if (job.result?.kind === "preview") return uploadPreview(job.result, upload, retry);
  if (job.result?.kind === "upload") return uploadResult(job.result);
  if (job.state === "succeeded") return notice("good", "Done");
  return later(async () => [
    notice(
      "alert",
      job.error ? "This file could not be read" : "This upload did not finish",
      h("p", job.error ? inPageWords(job.error.detail) : "It was cancelled."),
      job.error?.code === "missing_columns" &&
        h(
          "p",
          "If it says who drove which vehicle, an admin imports it under ",
          h("a", { href: link("roster") }, "Roster"),
          ".",
        ),
    ),
    (await get(`/v1/uploads/${upload.id}`)).retryable &&
      card(
        "Say how to read it",
        { note: "The file is kept, so you need not send it again." },
        optionsForm(upload, job.error, retry).element,
      ),
  ]);
}

function stateBadge({ state, result, progress }) {
  if (state === "failed") return badge("Needs attention", "alert");
  if (state === "cancelled") return badge("Cancelled");
  if (state !== "succeeded") return badge(`Working, ${percent(progress)}`);
  if (result.kind === "preview") return badge("Not imported yet", "caution");
  return result.notes?.length
    ? badge("Imported, with notes", "caution")
    : badge("Imported", "good");
}

const COLUMNS = [
  { name: "File", cell: ({ id, name }) => h("a", { href: link("upload", { id }) }, name) },
  { name: "Sent", look: "extra", cell: ({ created_at }) => moment(created_at) },
  {
    name: "Holds",
    look: "extra",
    cell: ({ job }) => job.result?.rows != null && count(job.result.trajectories, "trip"),
  },
  { name: "State", look: "number", cell: ({ job }) => stateBadge(job) },
];
