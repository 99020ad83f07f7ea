// Where trips go from the learned road that the user picks.

import { get, send } from "../../lib/api.js";
import { ACCENT, INK } from "../../lib/colours.js";
import { fill, h } from "../../lib/dom.js";
import { count, LEAST_SHARE, position } from "../../lib/format.js";
import { redraw } from "../../lib/links.js";
import { may } from "../../lib/session.js";
import { ifStillHere } from "../../lib/visit.js";
import { cased, lonLat } from "../../map/marks.js";
import { ask, button, field, select } from "../../ui/controls.js";
import { slot } from "../../ui/loading.js";
import { placeName } from "../places.js";
import { arrivalsRow, chanceList, showPlaces } from "./chances.js";

const PLACES_LISTED = 8;
const SOURCES_OFFERED = 50;
const ARROWS_FROM_ZOOM = 13;

/** `isChosen()` is false once the user has switched to the other view. */
export function fromRoad(driver, isChosen) {
  const { map, path, places, states, placeOf } = driver;
  const answer = slot();
  const sources = places
    .filter((place) => place.source_state !== null)
    .slice(0, SOURCES_OFFERED)
    .map((place) => [place.source_state, placeName(place)]);
  const source = select(
    { onchange: () => picked && pick(picked) },
    new Map([["", "Anywhere"], ...sources]),
    "",
  );
  let picked = null;
  function pick(state) {
    picked = state;
    map.show("here", [{ at: lonLat(state), colour: INK, radius: 9, heading: state.heading }]);
    answer.load(async (isLatest) => {
      const { items } = await get(`${path}/states/${state.id}/routes`, { source: source.value });
      if (!isLatest() || !isChosen()) return null;
      const likely = items.filter((one) => one.probability >= LEAST_SHARE);
      const routes = likely.map((one) => ({
        line: one.route.geometry.coordinates,
        colour: placeOf.get(one.place_id).colour,
        width: 2.5 + 5 * one.probability,
      }));
      map.show("routes", cased(routes.reverse()));
      showPlaces(driver, likely);
      return [
        h(
          "p.muted",
          `From ${position(state)}, driven ${count(state.visits, "time")}. The map shows the likeliest route to each place.`,
        ),
        chanceList(driver, likely),
        items[0]?.route.fell_back &&
          h("small", "No trip from that start has passed here, so this is from all trips."),
      ];
    });
  }
  map.show(
    "states",
    states.map((state) => ({
      at: lonLat(state),
      colour: ACCENT,
      opacity: 0.7,
      radius: 3,
      outline: null,
      fromZoom: ARROWS_FROM_ZOOM,
      heading: state.heading,
      pick: () => pick(state),
    })),
  );
  const busiest = () => pick(states.reduce((a, b) => (b.visits > a.visits ? b : a)));
  const rename = (place) =>
    may("admin") && button(place.name ? "Rename" : "Name", () => askForName(path, place), "link");
  fill(
    answer,
    h(
      "p.muted",
      "Click a learned road to see where it leads, or ",
      button("try the busiest", busiest, "link"),
      ".",
    ),
    h(
      "ul.list",
      places.slice(0, PLACES_LISTED).map((place) => arrivalsRow(place, rename(place))),
    ),
  );
  return [field("For trips that began at", source), answer];
}

const askForName = (path, place) =>
  ask(
    "Name this place",
    "Save",
    (values) =>
      send("PATCH", `${path}/places/${place.place_id}`, { name: values.name.trim() || null }).then(
        ifStillHere(redraw),
      ),
    field(
      "Name",
      h("input", { name: "name", value: place.name, maxlength: 256, placeholder: "Depot" }),
    ),
  );
