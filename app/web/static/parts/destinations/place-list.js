// All of a driver's places, each of which can be found on the map and named.

import { send } from "../../lib/api.js";
import { INK } from "../../lib/colours.js";
import { h } from "../../lib/dom.js";
import { redraw } from "../../lib/links.js";
import { may } from "../../lib/session.js";
import { ifStillHere } from "../../lib/visit.js";
import { lonLat } from "../../map/marks.js";
import { ask, button, field } from "../../ui/controls.js";
import { pager } from "../../ui/table.js";
import { placeName } from "../places.js";
import { arrivalsRow } from "./chances.js";

const ROWS = 8;

/** A place that nobody has named is called after its street. */
const givenName = (place) => (place.named === false ? null : place.name);

export function placeList({ map, path, places }) {
  function locate(place) {
    map.fit([lonLat(place)]);
    map.show("here", [{ at: lonLat(place), colour: INK, radius: 5, caption: placeName(place) }]);
    map.element.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }
  const row = (place) =>
    arrivalsRow(place, [
      button("Show", () => locate(place), "link"),
      may("admin") &&
        button(givenName(place) ? "Rename" : "Name", () => askForName(path, place), "link"),
    ]);
  return pager("places", { items: places }, ROWS, (some) => h("ul.list", some.map(row)));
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
      h("input", { name: "name", value: givenName(place), maxlength: 256, placeholder: "Depot" }),
    ),
  );
