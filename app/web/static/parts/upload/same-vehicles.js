// Two vehicle ids that have one track, and the offer to merge them.

import { getAll, send } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { may } from "../../lib/session.js";
import { notice } from "../../ui/blocks.js";
import { ask, button } from "../../ui/controls.js";
import { watch } from "../../ui/job.js";

/** Leaves out those that have been merged since. */
export async function mergeOffers(pairs) {
  const vehicles = await getAll("/v1/vehicles");
  const apart = new Set(vehicles.filter((one) => !one.merged_into).map((one) => one.vehicle_id));
  const open = pairs.filter(
    ({ vehicle_id, other_id }) => apart.has(vehicle_id) && apart.has(other_id),
  );
  return open.length > 0 && notice("caution", "One vehicle under two names?", open.map(offer));
}

function offer({ vehicle_id, other_id, detail }) {
  const row = h("div", h("p", detail));
  const mergeInto = (kept, other) => {
    async function merge() {
      const path = `/v1/vehicles/${encodeURIComponent(kept)}/merge`;
      watch(await send("POST", path, { other_id: other }), "The vehicles could not be merged");
      fill(row, h("p", `${other} is now another name of ${kept}.`));
    }
    const warning = h(
      "p",
      `Past and future fixes of ${other} go to ${kept}. This cannot be undone.`,
    );
    return button(`Merge as ${kept}`, () => ask("Merge these vehicles?", "Merge", merge, warning));
  };
  if (may("admin"))
    row.append(h(".actions", mergeInto(vehicle_id, other_id), mergeInto(other_id, vehicle_id)));
  return row;
}
