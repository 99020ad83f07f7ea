// Where trips go from the learned road that the user picks.
// The address holds its position and heading, which outlast a refit, as a state's id does not.

import { get } from "../../lib/api.js";
import { ACCENT, INK } from "../../lib/colours.js";
import { h } from "../../lib/dom.js";
import { count, LEAST_SHARE, position } from "../../lib/format.js";
import { compassPoint, degreesBetween, nearest } from "../../lib/geography.js";
import { here, numbersIn, remember } from "../../lib/links.js";
import { cased, lonLat } from "../../map/marks.js";
import { button, field, select } from "../../ui/controls.js";
import { slot } from "../../ui/loading.js";
import { placeName } from "../places.js";
import { chanceList, showPlaces } from "./chances.js";
import { placeList } from "./place-list.js";

const ARROWS_FROM_ZOOM = 13;
const SAME_ROAD_M = 150;
const SAME_WAY_DEG = 60;

/** `isChosen()` is false once the user has switched to the other view. */
export function fromRoad(driver, isChosen) {
  const { map, path, places, states, placeOf } = driver;
  const answer = slot();
  const sources = places.filter((place) => place.source_state !== null);
  const source = select(
    {
      onchange() {
        remember({ began: source.value });
        show();
      },
    },
    new Map([["", "Anywhere"], ...sources.map((place) => [place.place_id, placeName(place)])]),
    here().query.began ?? "",
  );
  const stateAt = (lon, lat, heading) =>
    nearest(
      states.filter((one) => Math.abs(degreesBetween(one.heading, heading)) < SAME_WAY_DEG),
      [lon, lat],
      SAME_ROAD_M,
    );

  function pick(state) {
    remember({ road: state && [...lonLat(state), Math.round(state.heading)].join() });
    show();
  }

  function show() {
    const state = stateAt(...numbersIn("road"));
    map.show("here", [
      state && { at: lonLat(state), colour: INK, radius: 9, heading: state.heading },
    ]);
    answer.load((isLatest) => (state ? from(state, () => isLatest() && isChosen()) : unpicked()));
  }

  function unpicked() {
    const busiest = () => pick(states.reduce((a, b) => (b.visits > a.visits ? b : a)));
    map.show("routes", []);
    showPlaces(driver, []);
    return [
      h(
        "p.muted",
        "Click a learned road to see where it leads, or ",
        button("try the busiest", busiest, "link"),
        ".",
      ),
      placeList(driver),
    ];
  }

  async function from(state, isWanted) {
    const began = source.value ? placeOf(Number(source.value)).source_state : null;
    const { items } = await get(`${path}/states/${state.id}/routes`, { source: began });
    if (!isWanted()) return null;
    const likely = items.filter((one) => one.probability >= LEAST_SHARE);
    const routes = likely.map((one) => ({
      line: one.route.geometry.coordinates,
      colour: placeOf(one.place_id).colour,
      width: 2.5 + 5 * one.probability,
    }));
    map.show("routes", cased(routes.reverse()));
    showPlaces(driver, likely);
    const opposite = stateAt(state.lon, state.lat, state.heading + 180);
    return [
      h(
        "div",
        h("h3", `Heading ${compassPoint(state.heading)}`),
        h(
          "p.muted",
          `From ${state.street ?? position(state)}, driven this way ${count(state.visits, "time")}. The map shows the likeliest route to each place.`,
        ),
      ),
      h(
        ".actions",
        opposite && button("The other direction", () => pick(opposite)),
        button("All places", () => pick(null)),
      ),
      chanceList(driver, likely),
      items[0]?.route.fell_back &&
        h("small", "No trip from that start has passed here, so this is from all trips."),
    ];
  }

  // Where both directions lie under a click, it picks the upper, which is the busier.
  map.show(
    "states",
    states
      .toSorted((a, b) => a.visits - b.visits)
      .map((state) => ({
        at: lonLat(state),
        colour: ACCENT,
        opacity: 0.7,
        radius: 3,
        outline: null,
        fromZoom: ARROWS_FROM_ZOOM,
        heading: state.heading,
        tip: () => `Heading ${compassPoint(state.heading)}\n${count(state.visits, "trip")}`,
        pick: () => pick(state),
      })),
  );
  show();
  return [field("For trips that began at", source), answer];
}
