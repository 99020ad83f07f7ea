// The roads whose limits most need a look, each of which can be corrected.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, distance, limitText, number, speed } from "../lib/format.js";
import { may } from "../lib/session.js";
import { card } from "../ui/blocks.js";
import { button } from "../ui/controls.js";
import { later } from "../ui/loading.js";
import { period } from "../ui/period.js";
import { table } from "../ui/table.js";
import { correctLimit } from "./corrections.js";
import { roadOrPosition } from "./events.js";

const ROWS = 5;
const REASONS = {
  mostly_speeding: {
    title: "Where most drivers speed",
    found: (road) => [
      `${number(road.speeding_drivers)} of ${count(road.drivers, "driver")} speed`,
      h("small", `On ${number(road.speeding_passes)} of ${count(road.passes, "pass", "passes")}`),
    ],
  },
  no_limit: {
    title: "Much driven, with no mapped limit",
    found: (road) => [
      `${distance(road.distance_m)} by ${count(road.drivers, "driver")}`,
      h("small", `Usually ${speed(road.usual_speed_kmh)}`),
    ],
  },
};

export const roadsToCheck = () =>
  card(
    "Roads that need a look",
    { note: "The map may have these limits wrong, or lack them. From the period's latest trips." },
    h(
      ".split.even.top",
      Object.keys(REASONS).map((reason) => later(() => roadsOf(reason))),
    ),
  );

async function roadsOf(reason) {
  const { items } = await get("/v1/roads/attention", { reason, ...period(), limit: ROWS });
  const { title, found } = REASONS[reason];
  const columns = [
    {
      name: "Road",
      look: "event",
      cell: (road) => [
        roadOrPosition({ ...road, road_name: road.name }),
        h("small", limitText(road.speed_limit_kmh, road.speed_limit_source)),
      ],
    },
    {
      name: "Found",
      look: "when",
      cell: found,
    },
    may("admin") && {
      name: "Review",
      look: "number",
      cell: (road) =>
        h(
          ".stacked",
          button("Correct limit", () => correctLimit(road), "link"),
        ),
    },
  ];
  return [h("h3", title), items.length ? table(columns, items) : h("p.muted", "None.")];
}
