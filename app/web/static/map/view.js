// Web Mercator. The world is one unit across, and repeats to the east and west.

import { clamp } from "../lib/numbers.js";

const TILE_PX = 512;
const [LEAST_ZOOM, MOST_ZOOM, CLOSEST_FIT] = [1, 18, 15.5];
const EQUATOR_M = 40_075_017;
const MOST_LAT = 85.05;
const [MARGIN_ACROSS_PX, MARGIN_DOWN_PX] = [58, 36]; // clear of the buttons

export const mapFont = (weight) => `${weight} 11px ${getComputedStyle(document.body).fontFamily}`;

export function project([lon, lat]) {
  const sine = Math.sin((clamp(lat, -MOST_LAT, MOST_LAT) * Math.PI) / 180);
  return [lon / 360 + 0.5, 0.5 - Math.atanh(sine) / (2 * Math.PI)];
}

const equatorShare = (y) => 1 / Math.cosh(2 * Math.PI * (0.5 - y));

/** The zoom at which a pixel spans this much, at a [lon, lat]. */
export const zoomFor = (metresPerPx, place) =>
  Math.log2((EQUATOR_M * equatorShare(project(place)[1])) / TILE_PX / metresPerPx);

const nearest = (dx) => dx - Math.round(dx);

export class View {
  x = 0.5;
  y = 0.5;
  zoom = LEAST_ZOOM;
  width = 0;
  height = 0;

  get worldPx() {
    return TILE_PX * 2 ** this.zoom;
  }

  get metresPerPx() {
    return (EQUATOR_M * equatorShare(this.y)) / this.worldPx;
  }

  toScreen([x, y]) {
    const scale = this.worldPx;
    return [nearest(x - this.x) * scale + this.width / 2, (y - this.y) * scale + this.height / 2];
  }

  shows(point) {
    const [x, y] = this.toScreen(point);
    return x >= 0 && x <= this.width && y >= 0 && y <= this.height;
  }

  pan(dx, dy) {
    this.x -= dx / this.worldPx;
    this.y = clamp(this.y - dy / this.worldPx, 0, 1);
  }

  /** What lies under the given pixel stays there. */
  zoomBy(levels, px = this.width / 2, py = this.height / 2) {
    const [dx, dy] = [px - this.width / 2, py - this.height / 2];
    this.pan(-dx, -dy);
    this.zoom = clamp(this.zoom + levels, LEAST_ZOOM, MOST_ZOOM);
    this.pan(dx, dy);
  }

  fit(points) {
    let [west, east, north, south] = [0, 0, 1, 0];
    for (const [x, y] of points) {
      const dx = nearest(x - points[0][0]);
      [west, east, north, south] = [
        Math.min(west, dx),
        Math.max(east, dx),
        Math.min(north, y),
        Math.max(south, y),
      ];
    }
    const room = (px, span) => Math.max(px, 1) / (span * TILE_PX);
    const zoom = Math.log2(
      Math.min(
        room(this.width - 2 * MARGIN_ACROSS_PX, east - west),
        room(this.height - 2 * MARGIN_DOWN_PX, south - north),
      ),
    );
    [this.x, this.y] = [points[0][0] + (west + east) / 2, (north + south) / 2];
    this.zoom = clamp(zoom, LEAST_ZOOM, CLOSEST_FIT);
  }

  /** The tiles in sight at a whole zoom, each with its place on the screen. */
  *tiles(zoom) {
    const [across, size] = [2 ** zoom, this.worldPx / 2 ** zoom];
    const [left, top] = [
      this.x * this.worldPx - this.width / 2,
      this.y * this.worldPx - this.height / 2,
    ];
    for (let column = Math.floor(left / size); column * size < left + this.width; column++) {
      for (
        let y = Math.max(Math.floor(top / size), 0);
        y < across && y * size < top + this.height;
        y++
      ) {
        const x = ((column % across) + across) % across;
        yield { zoom, x, y, left: column * size - left, top: y * size - top, size };
      }
    }
  }
}
