// One behaviour model: by default, the one that labels the fleet's slices.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, moment } from "../lib/format.js";
import { go, link } from "../lib/links.js";
import { analysisHeading } from "../parts/analysis.js";
import { modelReport } from "../parts/model-report.js";
import { noTripsYet } from "../parts/nothing-yet.js";
import { emptyCard } from "../ui/blocks.js";
import { select } from "../ui/controls.js";
import { later } from "../ui/loading.js";

export default async function modelPage({ id }) {
  const { items } = await get("/v1/behaviour-models");
  if (id && !items.some((one) => one.id === id))
    items.push(await get(`/v1/behaviour-models/${encodeURIComponent(id)}`));
  const model = items.find((one) => (id ? one.id === id : one.active)) ?? items[0];
  if (!model) return [analysisHeading(), h(".card", noTripsYet())];
  const names = Object.fromEntries(
    items.map((one) => [one.id, moment(one.created_at) + (one.active ? " (in use)" : "")]),
  );
  const onchange = (event) => go(link("model", { id: event.target.value }));
  const role = model.active
    ? `It labels the fleet's driving${model.pinned ? ", and is pinned" : ""}.`
    : "It is not in use.";
  return [
    analysisHeading(
      items.length > 1 && select({ "aria-label": "Model", onchange }, names, model.id),
    ),
    h(
      "p.muted",
      `This model sorts ${count(model.slices_used, "slice")} of driving into clusters. It was fitted ${moment(model.created_at)}. ${role}`,
    ),
    model.slices_used
      ? later(
          () => modelReport(`/v1/behaviour-models/${model.id}`),
          h(
            ".card",
            h("p", "Making the report. The first look takes a few seconds."),
            h("progress"),
          ),
        )
      : emptyCard(
          "No slices to learn from",
          "Behaviour labels need fixes that are closer in time. Scores and destinations work without them.",
        ),
  ];
}
