// How the chances of each destination change along one trip.

import { get, getAll } from "../../lib/api.js";
import { INK } from "../../lib/colours.js";
import { fill, h } from "../../lib/dom.js";
import { distance, exactClock, moment } from "../../lib/format.js";
import { remember } from "../../lib/links.js";
import { cased, lonLat } from "../../map/marks.js";
import { empty } from "../../ui/blocks.js";
import { field, select } from "../../ui/controls.js";
import { slot } from "../../ui/loading.js";
import { chanceList, showPlaces } from "./chances.js";

/** `wanted` is the id of the trip to begin with. `isChosen` is as for `fromRoad`. */
export async function alongTrip(driver, isChosen, wanted) {
  const items = await getAll("/v1/trajectories", { driver_id: driver.id, newest_first: true });
  if (wanted && !items.some((trip) => String(trip.id) === wanted))
    items.unshift(await get(`/v1/trajectories/${encodeURIComponent(wanted)}`));
  if (!isChosen()) return null;
  const body = slot();
  if (!items.length) return empty("No trips");
  const names = items.map((trip) => [
    trip.id,
    `${moment(trip.start)} · ${distance(trip.distance_m)}`,
  ]);
  const trips = select({ onchange: show }, new Map(names), wanted);
  function show() {
    remember({ trip: trips.value });
    return body.load((isLatest) => slider(driver, trips.value, () => isLatest() && isChosen()));
  }
  return [field("Trip", trips), show()];
}

async function slider(driver, id, isWanted) {
  const { map } = driver;
  const [steps, route] = await Promise.all([
    getAll(`/v1/trajectories/${id}/destinations`),
    get(`/v1/trajectories/${id}/route`),
  ]);
  if (!isWanted()) return null;
  map.show(
    "routes",
    cased(route.geometry.coordinates.map((line) => ({ line, colour: INK, width: 3 }))),
  );
  if (!steps.length) {
    map.show("here", []);
    showPlaces(driver, []);
    return empty("Nothing to show", "This trip passed along no learned road.");
  }
  map.fit([
    ...route.geometry.coordinates.flat(),
    ...steps[0].destinations.map((one) => lonLat(driver.placeOf(one.place_id))),
  ]);
  const [chances, time] = [h("div"), h("small")];
  const input = h("input", {
    type: "range",
    min: 0,
    max: steps.length - 1,
    value: 0,
    oninput: move,
  });
  function move() {
    const step = steps[input.value];
    input.setAttribute("aria-valuetext", (time.textContent = exactClock(step.time)));
    map.show("here", [{ at: lonLat(step), colour: INK, radius: 7 }]);
    showPlaces(driver, step.destinations);
    fill(chances, chanceList(driver, step.destinations));
  }
  move();
  return [
    field("Slide along it", input, time),
    chances,
    h(
      "small",
      "Places are in the order of their chance over the whole trip. The model has learned from this trip too, so this explains it rather than tests it.",
    ),
  ];
}
