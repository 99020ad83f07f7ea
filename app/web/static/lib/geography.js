// Short distances and directions on the Earth. Positions are [lon, lat].

const EARTH_RADIUS_M = 6_371_009;
const RADIANS = Math.PI / 180;
const POINTS = "north north-east east south-east south south-west west north-west".split(" ");

/** From one longitude or heading to another, the short way round. */
export const degreesBetween = (from, to) => ((to - from + 540) % 360) - 180;

export const metresBetween = (from, to) =>
  EARTH_RADIUS_M *
  RADIANS *
  Math.hypot(degreesBetween(from[0], to[0]) * Math.cos(to[1] * RADIANS), to[1] - from[1]);

export const compassPoint = (heading) => POINTS[Math.round(heading / 45) % POINTS.length];

/** A circle, as a line. */
export function ring([lon, lat], radius_m) {
  const degrees = radius_m / EARTH_RADIUS_M / RADIANS;
  return Array.from({ length: 73 }, (_, k) => [
    lon + (degrees * Math.sin(5 * k * RADIANS)) / Math.cos(lat * RADIANS),
    lat + degrees * Math.cos(5 * k * RADIANS),
  ]);
}

/** Of things with a `lon` and `lat`, the nearest to a position, unless none is within reach. */
export function nearest(things, position, reach_m = Infinity) {
  let [found, least_m] = [null, reach_m];
  for (const thing of things) {
    const gap_m = metresBetween([thing.lon, thing.lat], position);
    if (gap_m < least_m) [found, least_m] = [thing, gap_m];
  }
  return found;
}
