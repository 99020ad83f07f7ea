// Correcting a road's speed limit, and corrections in words.

import { get } from "../lib/api.js";
import { ACCENT } from "../lib/colours.js";
import { h } from "../lib/dom.js";
import { distance, limitText, speed, words } from "../lib/format.js";
import { units } from "../lib/units.js";
import { createMap } from "../map/map.js";
import { cased } from "../map/marks.js";
import { ask, field, select } from "../ui/controls.js";
import { slot } from "../ui/loading.js";
import { decide, noteField } from "./decisions.js";

const EXTENTS = { street: "All of the street at this limit", way: "Only this piece of it" };

export const streetName = ({ road_name }) => road_name ?? "An unnamed road";

const limitBefore = (one) => limitText(one.previous_limit_kmh, one.previous_limit_source);

export const limitChange = (one) =>
  `${words(limitBefore(one))} → ${speed(one.limit_kmh)}, ${one.direction === "both" ? "both directions" : "one direction"}`;

/** A map of the lines that a correction covers. */
export function extentMap({ geometry }) {
  const map = createMap("The road that the correction covers", ["road"], "short");
  map.frame(geometry.coordinates.flat());
  map.show("road", cased(geometry.coordinates.map((line) => ({ line, colour: ACCENT, width: 5 }))));
  return map.element;
}

/** For an event, or anything else with a `way_id` and a `direction`. */
export function correctLimit({ way_id, direction: driven }) {
  const covered = slot();
  const extent = select({ name: "extent", onchange: show }, EXTENTS);
  const direction = select(
    { name: "direction", onchange: show },
    { both: "Both directions", [driven]: "This direction only" },
  );
  const asked = () => ({ way_id, direction: direction.value, extent: extent.value });
  function show() {
    return covered.load(async () => {
      const found = await get("/v1/limit-corrections/extent", asked());
      return [
        extentMap(found),
        h(
          "p",
          `${streetName(found)}, for ${distance(found.length_m)}. Now: ${limitBefore(found)}. Every driver's events and scores there will follow.`,
        ),
      ];
    });
  }
  ask(
    "Correct this road's limit",
    "Correct",
    ({ limit, note }) =>
      decide("Limit corrected", "POST", "/v1/limit-corrections", {
        ...asked(),
        limit_kmh: limit * units.km,
        note: note || null,
      }),
    show(),
    field("Where", extent),
    h(
      ".fields",
      field(
        `True limit, in ${units.speed}`,
        h("input", {
          name: "limit",
          type: "number",
          min: 5,
          max: 240,
          required: true,
          autofocus: true,
        }),
      ),
      field("For", direction),
    ),
    noteField(),
  );
}
