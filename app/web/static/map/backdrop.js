// What lies under a map's marks: the operator's basemap if there is one, else the fleet's roads.

import { get } from "../lib/api.js";
import { debounced } from "../lib/dom.js";
import { clamp } from "../lib/numbers.js";
import { session } from "../lib/session.js";
import { mapFont } from "./view.js";

const KEPT_TILES = 96;
const DEEPEST_ZOOM = 15;
const OWN_TRACKS = "Grey lines are the fleet's own tracks";
const GROUND = "#f1f3f2";
// In drawing order: colour, and width in pixels at zoom 13.
const ROADS = {
  driven: ["#d3d9db", 1.3],
  ferry: ["#c9dbe8", 1],
  track: ["#e2e5e3", 0.7],
  service: ["#dce1e0", 0.7],
  living_street: ["#d3d9d9", 1],
  residential: ["#d3d9d9", 1.2],
  unclassified: ["#d3d9d9", 1.2],
  tertiary: ["#c8cfd0", 1.8],
  secondary: ["#c5ccce", 2.2],
  primary: ["#bdc5c9", 2.6],
  trunk: ["#b4bdc3", 3],
  motorway: ["#b4bdc3", 3.2],
};

/** Gives `draw(context, view)`, which fetches what it lacks and calls `changed()` as that comes. */
export function backdrop(changed) {
  const { basemap_url, basemap_credit } = session.configuration;
  const source = basemap_url ? pictures(basemap_url, basemap_credit) : roads;
  const tiles = new Map();
  const keyOf = ({ zoom, x, y }) => `${zoom}/${x}/${y}`;
  const state = { waiting: false, credits: [], draw };

  // Tiles are fetched only once the view has come to rest.
  const fetchSoon = debounced((wanted) => {
    for (const place of wanted.filter((one) => !tiles.has(keyOf(one)))) {
      tiles.set(keyOf(place), null);
      source
        .load(place)
        .catch((error) => ({
          failed: true,
          credits: error.name === "AbortError" ? [] : ["Part of the map did not load"],
        }))
        .then((tile) => {
          tiles.set(keyOf(place), tile);
          changed();
        });
    }
    for (const key of [...tiles.keys()].slice(0, -KEPT_TILES)) tiles.delete(key);
  }, 80);

  function draw(context, view) {
    const zoom = source.zoom(view.zoom);
    const wanted = [...view.tiles(zoom)];
    state.waiting = wanted.some((place) => !tiles.get(keyOf(place)));
    const credits = new Set(wanted.flatMap((place) => tiles.get(keyOf(place))?.credits ?? []));
    if (credits.size > 1) credits.delete(OWN_TRACKS);
    state.credits = [...credits];
    if (state.waiting) fetchSoon(wanted);
    context.fillStyle = GROUND;
    context.fillRect(0, 0, view.width, view.height);
    const standIns = state.waiting ? [zoom - 2, zoom - 1, zoom + 1].filter((z) => z >= 0) : [];
    const ready = [...standIns.flatMap((z) => [...view.tiles(z)]), ...wanted]
      .map((place) => [tiles.get(keyOf(place)), place])
      .filter(([tile]) => tile && !tile.failed);
    for (const [tile, place] of ready) source.draw(context, tile, place, view);
    if (!state.waiting) writeNames(context, ready);
  }
  return state;
}

const roads = {
  zoom: (zoom) => clamp(Math.round(zoom), 0, DEEPEST_ZOOM),
  async load({ zoom, x, y }) {
    const { extent, paths, names } = await get(`/v1/map-tiles/${zoom}/${x}/${y}`);
    const kinds = Object.keys(ROADS).filter((kind) => kind in paths);
    const credit = (kind) => (kind === "driven" ? OWN_TRACKS : "© OpenStreetMap contributors");
    return {
      extent,
      names,
      paths: kinds.map((kind) => [kind, new Path2D(paths[kind])]),
      credits: kinds.map(credit),
    };
  },
  draw(context, { extent, paths }, { left, top, size }, view) {
    const square = new Path2D();
    square.rect(Math.floor(left), Math.floor(top), Math.ceil(size) + 1, Math.ceil(size) + 1);
    context.save();
    context.clip(square);
    context.fill(square);
    context.transform(size / extent, 0, 0, size / extent, left, top);
    for (const [kind, path] of paths) {
      const [colour, width] = ROADS[kind];
      context.strokeStyle = colour;
      context.lineWidth = (width * clamp(1.5 ** (view.zoom - 13), 0.6, 4) * extent) / size;
      context.stroke(path);
    }
    context.restore();
  },
};

const pictures = (template, credit) => ({
  zoom: (zoom) => Math.round(zoom) + 1, // its tiles are half as wide
  async load({ zoom, x, y }) {
    const image = new Image();
    image.referrerPolicy = "origin"; // tile servers ask who is calling
    image.src = template.replace("{z}", zoom).replace("{x}", x).replace("{y}", y);
    await image.decode();
    return { image, names: [], credits: [credit] };
  },
  draw: (context, { image }, { left, top, size }) =>
    context.drawImage(image, left, top, size + 0.5, size + 0.5),
});

function writeNames(context, ready) {
  const written = [];
  context.save();
  Object.assign(context, { font: mapFont(400), textAlign: "center", textBaseline: "middle" });
  Object.assign(context, { fillStyle: "#6f7a84", strokeStyle: GROUND, lineWidth: 3 });
  for (const [{ names, extent }, { left, top, size }] of ready) {
    for (const { name, length, along } of names) {
      const [x0, y0, x1, y1] = along.map((value) => (value * size) / extent);
      const [x, y, reach] = [
        left + (x0 + x1) / 2,
        top + (y0 + y1) / 2,
        context.measureText(name).width / 2,
      ];
      const crowds = (other) =>
        other.name === name || Math.hypot(other.x - x, other.y - y) < other.reach + reach;
      if (2 * reach > (length * size) / extent || written.some(crowds)) continue;
      written.push({ name, x, y, reach });
      context.save();
      context.translate(x, y);
      context.rotate(Math.atan((y1 - y0) / (x1 - x0)) || 0);
      context.strokeText(name, 0, 0);
      context.fillText(name, 0, 0);
      context.restore();
    }
  }
  context.restore();
}
