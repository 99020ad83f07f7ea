// Where each vehicle is now, how it is driving and where it is heading.

import { get, nextPage } from "../lib/api.js";
import { ALERT, category, INK, LABELS, UNLABELLED } from "../lib/colours.js";
import { fill, h } from "../lib/dom.js";
import { count, number, percent, words } from "../lib/format.js";
import { pageSignal } from "../lib/visit.js";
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
import { card, empty, facts, heading, legend } from "../ui/blocks.js";
import { failure } from "../ui/loading.js";

const EVERY_MS = 3000;
const PAGE = 500;
const NAMED_UP_TO = 30; // vehicles on the map

export default async function livePage() {
  const first = await get("/v1/live/vehicles", { limit: PAGE });
  const map = createMap("Vehicles now", ["vehicles", "places", "chosen"], "tall");
  const [panel, tally, trouble, body] = [h(".slot"), h("span"), h(".slot"), h(".rows")];
  const search = h("input", {
    type: "search",
    placeholder: "Find a vehicle",
    "aria-label": "Find a vehicle",
    oninput: () => draw(),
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
      card("Alerts", { note: "Since this page was opened." }, alertFeed()),
    ),
  );
  const nothing = h(".card", noTrackers());
  let [vehicles, chosenId] = [[], null];

  function choose(vehicle) {
    chosenId = vehicle?.vehicle_id;
    map.fit((vehicle ? [vehicle, ...vehicle.destinations.slice(0, 3)] : vehicles).map(lonLat));
    draw();
  }

  function draw() {
    const chosen = vehicles.find((vehicle) => vehicle.vehicle_id === chosenId);
    const wanted = search.value.toLowerCase();
    const found = vehicles.filter((one) =>
      `${one.vehicle_id}\n${one.driver_id}`.toLowerCase().includes(wanted),
    );
    found.sort((a, b) => b.driving - a.driving || b.abnormal - a.abnormal);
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
      pick: () => choose(vehicle),
    }));
    map.show("chosen", [marks[found.indexOf(chosen)]]);
    map.show("vehicles", marks.filter((_, k) => found[k] !== chosen).reverse());
    map.show(
      "places",
      (chosen?.destinations ?? []).map((place, k) => ({
        at: lonLat(place),
        colour: category(k),
        radius: 10,
        text: String(place.place_id),
        caption: percent(place.probability),
      })),
    );
    tally.textContent = `${number(vehicles.filter((one) => one.driving).length)} of ${count(vehicles.length, "vehicle")} driving`;
    search.hidden = Boolean(chosen);
    keepingFocus(
      panel,
      chosen ? vehicleDetails(chosen, () => choose(null)) : vehicleList(found, choose),
    );
  }

  function update(latest) {
    if (!vehicles.length) map.frame(latest.map(lonLat));
    vehicles = latest;
    const wanted = vehicles.length ? layout : nothing;
    if (body.firstChild !== wanted) fill(body, wanted);
    draw();
  }

  update(first.items);
  poll(first, update, trouble);
  return [heading("Live"), trouble, body];
}

/** Until the user leaves, reads the vehicles again, except while the tab is hidden. */
async function poll(first, update, trouble) {
  const signal = pageSignal();
  for (let page = first; !signal.aborted; page = null) {
    try {
      page ??= await get("/v1/live/vehicles", { limit: PAGE });
      const vehicles = [...page.items];
      while (page.next) vehicles.push(...(page = await nextPage(page)).items);
      update(vehicles);
      fill(trouble);
    } catch (error) {
      fill(trouble, failure(error, null, "Positions are out of date"));
    }
    do await new Promise((wake) => setTimeout(wake, EVERY_MS));
    while (document.hidden && !signal.aborted);
  }
}

/** The panel is drawn afresh every few seconds, which must not throw a keyboard user out of it. */
function keepingFocus(panel, content) {
  const focused = panel.contains(document.activeElement) && document.activeElement.textContent;
  const controls = [...fill(panel, content).querySelectorAll("a, button")];
  if (focused)
    (controls.find((control) => control.textContent === focused) ?? controls[0])?.focus({
      preventScroll: true,
    });
}

const noTrackers = () =>
  empty(
    "No tracker has reported yet",
    "Vehicles appear here as their fixes arrive. Give each tracker a key with the scope ingest.",
    facts(
      ["OsmAnd protocol", h("code", `${location.origin}/v1/ingest/osmand`)],
      ["Traccar forwarding", h("code", `${location.origin}/v1/ingest/traccar`)],
      ["To try it", h("code", "odograph replay FILE")],
    ),
  );
