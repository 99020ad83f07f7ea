// The settings and versions that a scorecard rests on.

import { zone } from "../../lib/calendar.js";
import { day, distanceFromKm, duration, number, percent, speed, words } from "../../lib/format.js";
import { h } from "../../lib/dom.js";
import { facts } from "../../ui/blocks.js";
import { periodName } from "../../ui/period.js";

function rules({ cap_kmh, tolerance_kmh, tolerance_share, min_speeding_s, ...harsh }) {
  const rates = ["acceleration", "braking", "cornering"].map(
    (kind) => `${kind} ${number(harsh[`harsh_${kind}_mps2`], 1)}`,
  );
  return (
    `${cap_kmh ? `Capped at ${speed(cap_kmh)}` : "No cap"}. Speeding is ${speed(tolerance_kmh)} or ${percent(tolerance_share)} over, ` +
    `whichever is more, for ${duration(min_speeding_s)}. Harsh ${rates.join(", ")}\u00a0m/s².`
  );
}

export function basis({ settings, model_ids, version }, networks) {
  const classes = Object.keys(settings).filter(
    (name) => settings[name]?.tolerance_kmh !== undefined,
  );
  const alike = Map.groupBy(classes, (name) => rules(settings[name]));
  return facts(
    ["Period", `${periodName()}, in ${zone()} time`],
    [
      "Weights",
      Object.entries(settings.weights)
        .map(([part, weight]) => `${words(part)} ${weight}`)
        .join(", "),
    ],
    ...[...alike].map(([text, names]) => [words(names.join(", ")), text]),
    ["Inferred limits", settings.inferred_limits ? "Used where none is mapped" : "Not used"],
    ["Default class", words(settings.default_vehicle_type)],
    [
      "Ranked from",
      `${distanceFromKm(settings.min_ranked_km)} on which speed could be judged, and ${percent(settings.min_ranked_share)} of the distance`,
    ],
    [
      "The fleet's roads",
      networks.items
        .map(({ name, created_at }) => `${name} (added ${day(created_at)})`)
        .join(", ") + (networks.next ? " and older ones" : "") || "None",
    ],
    ["Standards compared with", h("code", model_ids.join(", "))],
    ["Version", `odograph ${version}`],
  );
}
