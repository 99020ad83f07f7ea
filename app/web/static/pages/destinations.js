// A driver's learned roads. Pick one to see where it leads, or slide along a trip.

import { driverPath, get, getAll, ifAbsent, Problem } from "../lib/api.js";
import { category, DISTINCT, MUTED } from "../lib/colours.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { remember } from "../lib/links.js";
import { createMap } from "../map/map.js";
import { lonLat } from "../map/marks.js";
import { alongTrip } from "../parts/destinations/along-trip.js";
import { showPlaces } from "../parts/destinations/chances.js";
import { fromRoad } from "../parts/destinations/from-road.js";
import { driverHeading } from "../parts/drivers.js";
import { card, emptyCard, legend } from "../ui/blocks.js";
import { toggle } from "../ui/controls.js";
import { REPLACED, slot } from "../ui/loading.js";

const LEARNED_ROAD = "#6fb0aa";
const MODES = { road: "From a road", trip: "Along a trip" };

export default async function destinationsPage({ id, trip }) {
  const path = driverPath(id);
  const [places, states = [], network] =
    (await Promise.all([
      getAll(`${path}/places`),
      getAll(`${path}/states`, { kind: "road" }),
      get(`${path}/network`),
    ]).catch(ifAbsent)) ?? [];
  if (!states.length) {
    return [
      driverHeading(id),
      emptyCard(
        "No roads learned yet",
        "They are learned from this driver's own finished trips, once some cover a distance.",
      ),
    ];
  }
  places.forEach((place, k) => (place.colour = k < DISTINCT ? category(k) : MUTED));
  const map = createMap(
    "Learned roads and places",
    ["network", "states", "routes", "places", "here"],
    "tall",
  );
  const byId = new Map(places.map((place) => [place.place_id, place]));
  function placeOf(placeId) {
    if (!byId.has(placeId)) throw new Problem({ code: REPLACED });
    return byId.get(placeId);
  }
  const driver = { id, path, map, places, states, placeOf };
  const panel = slot();
  function choose(mode, wanted) {
    for (const layer of ["states", "routes", "here"]) map.show(layer, []);
    showPlaces(driver, []);
    if (mode === "road") remember({ trip: null });
    panel.load((isChosen) =>
      mode === "road" ? fromRoad(driver, isChosen) : alongTrip(driver, isChosen, wanted),
    );
  }
  const roadIds = new Set(states.map((state) => state.id));
  const links = network.features.filter(
    ({ properties: link }) => roadIds.has(link.from_state) && roadIds.has(link.to_state),
  );
  map.frame([...states, ...places].map(lonLat));
  map.show(
    "network",
    links.map(({ geometry, properties }) => ({
      line: geometry.coordinates,
      colour: LEARNED_ROAD,
      width: Math.min(1.2 + Math.log2(properties.trips) / 2, 3.5),
    })),
  );
  choose(trip ? "trip" : "road", trip);
  const note = `${count(states.length, "stretch", "stretches")} of road and ${count(places.length, "place")}, learned from this driver's trips alone.`;
  return [
    driverHeading(id),
    h(
      ".split.aside",
      card(
        "Learned roads",
        { note },
        map.element,
        legend([
          ["Learned road, thicker if often driven", LEARNED_ROAD, "line"],
          ["Place", category(0)],
        ]),
      ),
      card("Where to?", { actions: toggle("View", MODES, trip ? "trip" : "road", choose) }, panel),
    ),
  ];
}
