// Who to talk to, and where things go wrong.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, distanceFromKm, intervalText, number, UNKNOWN, words } from "../lib/format.js";
import { chosen, link } from "../lib/links.js";
import { session } from "../lib/session.js";
import { units } from "../lib/units.js";
import { driverLink } from "../parts/drivers.js";
import { hotSpots } from "../parts/hot-spots.js";
import { noTripsYet } from "../parts/nothing-yet.js";
import { missingRoads } from "../parts/roads.js";
import { roadsToCheck } from "../parts/roads-to-check.js";
import { byCost, scoreRange, trendBadge, UNRANKED } from "../parts/scores.js";
import { fleetTrend } from "../parts/trends.js";
import { card, empty, heading, stats } from "../ui/blocks.js";
import { csvLink, addressToggle } from "../ui/controls.js";
import { later } from "../ui/loading.js";
import { isLimited, period, periodName, periodPicker } from "../ui/period.js";
import { pager, readPages, table, toFirstPage } from "../ui/table.js";

const ROWS = 12;
const ORDERS = { worst: "Lowest first", best: "Highest first" };
const NOTABLE_POINTS = 2;
const NOTABLE_SHARE = 0.1; // of trips with no roads

export default async function fleetPage() {
  const asked = () => ({ ...period(), order: chosen("order", ORDERS) });
  const load = () => readPages("scorecards", "/v1/scorecards", { ...asked(), limit: ROWS });
  const first = await load();
  const fleet = first.team ?? first.fleet;
  if (!fleet.drivers) {
    const limited = isLimited();
    return [
      heading("Fleet", { actions: limited && periodPicker() }),
      h(".card", limited ? empty("No trips in this period", "Choose another.") : noTripsYet()),
    ];
  }
  const ranked = (list) => pager("scorecards", list, ROWS, (rows) => table(COLUMNS, rows));
  const exportLink = () =>
    csvLink("Export CSV", "/v1/scorecards/export", { ...asked(), distance_unit: units.distance });
  const [ranking, exporter] = [later(() => ranked(first)), h("span", exportLink())];
  function reorder() {
    toFirstPage("scorecards");
    fill(exporter, exportLink());
    ranking.load(async () => ranked(await load()));
  }
  return [
    heading("Fleet", {
      actions: [periodPicker(), h("a.button", { href: link("review") }, "Review log"), exporter],
    }),
    stats(
      [
        first.team ? "Team's median score" : "Median score",
        number(fleet.median_score),
        "of 100; higher is safer",
      ],
      ["Drivers", number(fleet.drivers), "with trips"],
      [
        first.team ? "Ranked in the team" : "Ranked",
        number(fleet.ranked),
        fleet.ranked < fleet.drivers
          ? `${number(fleet.drivers - fleet.ranked)} with too little evidence`
          : "all have enough evidence",
      ],
      ["Driven", distanceFromKm(fleet.distance_km), periodName().replace("All", "all")],
    ),
    h(
      ".split",
      card(
        "Scorecards",
        {
          note: `Bars are 90% intervals. Where two overlap, the order could be chance.${first.team ? " Ranks are in the whole fleet." : ""}`,
          actions: addressToggle("Order", "order", ORDERS, reorder),
        },
        ranking,
      ),
      hotSpots(),
    ),
    fleetTrend(fleet),
    !session.limited && later(roads),
  ];
}

async function roads() {
  const { trajectories, without_roads } = await get("/v1/roads/coverage");
  const title = `${number(without_roads)} of ${count(trajectories, "trip")} had no roads to match`;
  return [
    without_roads >= NOTABLE_SHARE * trajectories && missingRoads(title),
    without_roads < trajectories && roadsToCheck(),
  ];
}

function mainCost(card) {
  if (!card.ranked) return h("span.muted", UNRANKED[card.reason_code][0]);
  const [[name, part]] = byCost(card);
  return part.points_lost >= NOTABLE_POINTS ? words(name) : h("span.muted", "Nothing notable");
}

const COLUMNS = [
  { name: "Rank", look: "rank", cell: (card) => card.rank ?? UNKNOWN },
  {
    name: "Driver",
    cell: (card) => [
      driverLink(card.driver_id),
      h("small", `${distanceFromKm(card.distance_km)} · ${count(card.trips, "trip")}`),
    ],
  },
  {
    name: "Score",
    look: "number",
    cell: (card) => [
      h("strong", number(card.score)),
      h("small", card.interval && intervalText(card)),
    ],
  },
  { name: h("span.scale", h("span", "0"), h("span", "100")), look: "wide", cell: scoreRange },
  { name: "Costs most", look: "extra", cell: mainCost },
  { name: "Trend", look: "number extra", cell: trendBadge },
];
