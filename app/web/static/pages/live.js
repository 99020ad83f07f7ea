// Where each vehicle is now, how it is driving and where it is heading.

import { get, nextPage } from "../lib/api.js";
import { ACCENT, ALERT, category, INK, LABELS, UNLABELLED } from "../lib/colours.js";
import { fill, h, refill } from "../lib/dom.js";
import { count, number, percent, plain, words } from "../lib/format.js";
import { ring } from "../lib/geography.js";
import { here, link, remember } from "../lib/links.js";
import { may } from "../lib/session.js";
import { pageSignal, pause } from "../lib/visit.js";
import { createMap } from "../map/map.js";
import { lonLat } from "../map/marks.js";
import { alertFeed } from "../parts/live/alerts.js";
import {
  activity,
  PARKED,
  vehicleColour,
  vehicleDetails,
  vehicleList,
} from "../parts/live/vehicles.js";
import { placeNumber } from "../parts/places.js";
import { card, empty, facts, heading, legend } from "../ui/blocks.js";
import { outage } from "../ui/messages.js";

const EVERY_MS = 3000;
const PAGE = 500;
const NAMED_UP_TO = 30; // vehicles on the map

export default async function livePage({ find = "" }) {
  const first = await get("/v1/live/vehicles", { limit: PAGE });
  const map = createMap("Vehicles now", ["estimate", "vehicles", "places", "chosen"], "tall");
  const [panel, tally, body] = [h(".slot"), h("span"), h(".rows")];
  const search = h("input", {
    type: "search",
    placeholder: "Find a vehicle",
    "aria-label": "Find a vehicle",
    value: find,
    oninput() {
      remember({ find: search.value });
      draw();
    },
  });
  const layout = h(
    ".split.aside",
    card(
      "Map",
      { note: tally },
      map.element,
      legend([
        ...Object.entries(LABELS).map(([name, colour]) => [words(name), colour]),
        ["No label yet", UNLABELLED],
        ["Abnormal", ALERT],
        ["Parked", PARKED],
      ]),
    ),
    h(
      ".rows",
      card("Vehicles", {}, search, panel),
      card("Alerts", { note: "From an hour before this page was opened." }, alertFeed()),
    ),
  );
  const nothing = h(".card", noTrackers());
  let vehicles = [];
  const chosenVehicle = () => vehicles.find((one) => one.vehicle_id === here().query.vehicle);

  /** What the map should hold: the chosen vehicle, else those that drive, else all. */
  function inFocus() {
    const [chosen, driving] = [chosenVehicle(), vehicles.filter((one) => one.driving)];
    if (!chosen) return (driving.length ? driving : vehicles).map(lonLat);
    const { destinations, estimate } = chosen;
    const circle = estimate ? ring(lonLat(estimate), estimate.radius_m) : [];
    return [...[chosen, ...destinations.slice(0, 3)].map(lonLat), ...circle];
  }

  function choose(id) {
    remember({ vehicle: id });
    map.fit(inFocus());
    draw();
  }

  function draw() {
    const chosen = chosenVehicle();
    const wanted = plain(search.value);
    const found = vehicles.filter(
      (one) =>
        one === chosen ||
        [one.vehicle_id, one.driver_id].some((name) => plain(name).includes(wanted)),
    );
    found.sort((a, b) => b.driving - a.driving);
    const marks = found.map((vehicle) => ({
      at: lonLat(vehicle),
      colour: vehicleColour(vehicle),
      radius: vehicle.driving ? 8 : 5,
      heading: vehicle.driving ? vehicle.heading : null,
      outline: vehicle === chosen ? INK : undefined,
      caption: (chosen ? vehicle === chosen : found.length <= NAMED_UP_TO)
        ? vehicle.vehicle_id
        : null,
      tip: () => `${vehicle.vehicle_id}\n${activity(vehicle)}`,
      pick: () => choose(vehicle.vehicle_id),
    }));
    map.show("chosen", [marks[found.indexOf(chosen)]]);
    map.show("vehicles", marks.filter((_, k) => found[k] !== chosen).reverse());
    map.show(
      "places",
      (chosen?.destinations ?? []).map((place, k) => ({
        at: lonLat(place),
        colour: category(k),
        radius: 10,
        text: placeNumber(place),
        caption: percent(place.probability),
      })),
    );
    const estimate = chosen?.estimate;
    map.show("estimate", [
      estimate && { line: ring(lonLat(estimate), estimate.radius_m), colour: ACCENT, width: 2 },
    ]);
    tally.textContent = `${number(vehicles.filter((one) => one.driving).length)} of ${count(vehicles.length, "vehicle")} driving`;
    search.hidden = Boolean(chosen);
    refill(panel, chosen ? vehicleDetails(chosen, () => choose(null)) : vehicleList(found, choose));
  }

  function update(latest) {
    // A row must not move from under a press that has begun.
    if (panel.matches(":active")) return;
    vehicles = latest;
    map.follow(vehicles.map(lonLat), inFocus());
    const wanted = vehicles.length ? layout : nothing;
    if (body.firstChild !== wanted) fill(body, wanted);
    draw();
  }

  update(first.items);
  poll(first, update);
  return [heading("Live"), body];
}

/** Until the user leaves, reads the vehicles again, except while the tab is hidden. */
async function poll(first, update) {
  const [signal, trouble] = [pageSignal(), outage("Positions are out of date")];
  for (let page = first; !signal.aborted; page = null) {
    try {
      page ??= await get("/v1/live/vehicles", { limit: PAGE });
      const vehicles = [...page.items];
      while (page.next) vehicles.push(...(page = await nextPage(page)).items);
      update(vehicles);
      trouble(null);
    } catch (error) {
      trouble(error);
    }
    do await pause(EVERY_MS);
    while (document.hidden && !signal.aborted);
  }
}

const noTrackers = () =>
  empty(
    "No tracker has reported yet",
    `Vehicles appear here as their fixes arrive. ${may("admin") ? "Give each tracker a key with the scope ingest." : "Whoever has an admin key can connect trackers."}`,
    may("admin") &&
      facts(
        ["OsmAnd protocol", h("code", `${location.origin}/v1/ingest/osmand`)],
        ["Traccar forwarding", h("code", `${location.origin}/v1/ingest/traccar`)],
        ["To make a key", h("a", { href: link("people") }, "People and keys")],
        ["To try it", h("code", "odograph replay FILE")],
      ),
  );
