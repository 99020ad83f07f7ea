// Where events gather: a map, and the worst places or the events at one of them.

import { get } from "../lib/api.js";
import { ALERT } from "../lib/colours.js";
import { h } from "../lib/dom.js";
import { count, moment, words } from "../lib/format.js";
import { numbersIn, remember } from "../lib/links.js";
import { nearest } from "../lib/geography.js";
import { createMap } from "../map/map.js";
import { lonLat } from "../map/marks.js";
import { card, pin } from "../ui/blocks.js";
import { button } from "../ui/controls.js";
import { later, slot } from "../ui/loading.js";
import { counted } from "../ui/period.js";
import { pagedTable, toFirstPage } from "../ui/table.js";
import { driverLink } from "./drivers.js";
import { eventColumn, eventLink, roadOrPosition } from "./events.js";

const [ON_MAP, LISTED] = [100, 4];
const SAME_SPOT_M = 200;
const SLACK_DEG = 1e-5; // a spot's box is rounded

export const hotSpots = () =>
  card(
    "Hot spots",
    { note: "Many drivers at one spot suggest a fault of the road or its limit." },
    later(content),
  );

async function content() {
  const { items } = await get("/v1/events/hot-spots", { ...counted(), limit: ON_MAP });
  const map = createMap("Hot spots", ["spots"], "short");
  if (!items.length) {
    const [trip] = (
      await get("/v1/trajectories", { ...counted(), newest_first: true, limit: 20 })
    ).items.filter((one) => one.distance_m);
    if (trip)
      map.frame((await get(`/v1/trajectories/${trip.id}/route`)).geometry.coordinates.flat());
    return [
      trip && map.element,
      h(
        "p.muted",
        "No events in this period. Speeding needs a known limit or a cap, and harsh driving needs fixes a few seconds apart.",
      ),
    ];
  }
  const detail = slot();
  const summary = (spot) => `${count(spot.events, "event")} by ${count(spot.drivers, "driver")}`;
  function commonest({ kinds, events }) {
    const kind = Object.keys(kinds).reduce((a, b) => (kinds[b] > kinds[a] ? b : a));
    return (kinds[kind] < events ? "mostly " : "") + words(kind).toLowerCase();
  }
  const row = (spot, k) =>
    h(
      "li",
      pin(String(k + 1), ALERT),
      h(
        "div",
        button(roadOrPosition(spot), () => choose(spot), "link"),
        h("small", `${summary(spot)}: ${commonest(spot)}`),
      ),
    );
  function choose(spot) {
    remember({ spot: spot && lonLat(spot).join() });
    toFirstPage("spot");
    (spot ? open : overview)(spot);
  }
  function overview() {
    map.fit(items.map(lonLat));
    detail.load(() => h("ol.list", items.slice(0, LISTED).map(row)));
  }
  function open(spot) {
    const bbox = spot.bbox.map((degrees, k) => degrees + (k < 2 ? -SLACK_DEG : SLACK_DEG)).join();
    map.fit([lonLat(spot)]);
    detail.load(() => [
      h(
        ".card-head",
        h("h3", roadOrPosition(spot)),
        button("All hot spots", () => choose(null), "link"),
      ),
      pagedTable(
        "spot",
        "/v1/events",
        { ...counted(), bbox, order: "severity", limit: LISTED },
        EVENTS,
      ),
    ]);
  }
  const marks = items.map((spot, k) => ({
    at: lonLat(spot),
    colour: ALERT,
    radius: k < LISTED ? 11 : 3.5 + 9 * Math.sqrt(spot.severity / items[0].severity),
    ...(k < LISTED ? { text: String(k + 1) } : { opacity: 0.4, outline: null }),
    tip: () => `${roadOrPosition(spot)}\n${summary(spot)}`,
    pick: () => choose(spot),
  }));
  map.show("spots", marks.reverse());
  map.frame(items.map(lonLat));
  // A review moves a spot's middle a little, so the address means the one that is nearest.
  const picked = nearest(items, numbersIn("spot"), SAME_SPOT_M);
  (picked ? open : overview)(picked);
  return [map.element, detail];
}

const EVENTS = [
  eventColumn((event) => h("a", { href: eventLink(event) }, words(event.kind))),
  {
    name: "Driver",
    cell: (event) => [driverLink(event.driver_id), h("small", moment(event.start))],
  },
];
