// A driver's places, in lists.

import { shareBar } from "../charts/bars.js";
import { MUTED } from "../lib/colours.js";
import { h } from "../lib/dom.js";
import { LEAST_SHARE } from "../lib/format.js";
import { pin } from "../ui/blocks.js";

// A place that is only the fleet's, and not one of the driver's own, has no id.
export const placeName = ({ name, place_id }) =>
  name ?? (place_id === null ? "An unnamed place" : `Place ${place_id}`);

export const placeNumber = ({ place_id }) => String(place_id ?? "•");

export const placeRow = (place, colour, detail, end) =>
  h(
    "li",
    pin(placeNumber(place), colour),
    h("div", h("strong", placeName(place)), h("small", detail)),
    end,
  );

/** The chance that these leave over, so that a list adds up. */
export function restRow(name, chances) {
  const rest = 1 - chances.reduce((sum, one) => sum + one.probability, 0);
  return rest >= LEAST_SHARE && h("li", pin("…", MUTED), h("div", name), shareBar(rest, MUTED));
}
