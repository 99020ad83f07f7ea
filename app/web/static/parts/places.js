// A driver's places, in lists.

import { h } from "../lib/dom.js";
import { pin } from "../ui/blocks.js";

export const placeName = ({ name, place_id }) => name ?? `Place ${place_id}`;

export const placeRow = (place, colour, detail, end) =>
  h(
    "li",
    pin(String(place.place_id), colour),
    h("div", h("strong", placeName(place)), h("small", detail)),
    end,
  );
