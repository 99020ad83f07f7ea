// A driver's places with the chance of ending at each, on the map and as a list.

import { shareBar } from "../../charts/bars.js";
import { DISTINCT } from "../../lib/colours.js";
import { h } from "../../lib/dom.js";
import { count, LEAST_SHARE, percent } from "../../lib/format.js";
import { lonLat } from "../../map/marks.js";
import { placeName, placeRow, restRow } from "../places.js";

/** Numbers go to the places that have a chance or, before any is asked for, to the commonest. */
export function showPlaces({ map, places }, chances) {
  const chanceOf = new Map(chances.map((one) => [one.place_id, one.probability]));
  const marks = places.map((place, k) => {
    const chance = chanceOf.get(place.place_id);
    const numbered = chances.length ? chance >= LEAST_SHARE : k < DISTINCT;
    return {
      at: lonLat(place),
      colour: place.colour,
      radius: numbered ? 10 + 7 * (chance ?? 0) : 3,
      text: numbered ? String(place.place_id) : null,
      caption: chance >= LEAST_SHARE ? percent(chance) : chances.length ? null : place.name,
      tip: () => `${placeName(place)}\n${count(place.arrivals, "arrival")}`,
    };
  });
  map.show(
    "places",
    marks.reverse().sort((a, b) => a.radius - b.radius),
  );
}

export const arrivalsRow = (place, end) =>
  placeRow(place, place.colour, count(place.arrivals, "arrival"), end);

export function chanceList({ placeOf }, chances) {
  const rows = chances.map(({ place_id, probability }) => {
    const place = placeOf(place_id);
    return arrivalsRow(place, shareBar(probability, place.colour));
  });
  return h("ul.list", { "aria-label": "Chances" }, rows, restRow("Other places", chances));
}
