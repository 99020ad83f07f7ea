// One trip's fixes and slices, arranged for its map and its chart.

import { get, getAll } from "../../lib/api.js";
import { LABELS, UNLABELLED } from "../../lib/colours.js";
import { degreesBetween, metresBetween } from "../../lib/geography.js";
import { lastAtMost } from "../../lib/numbers.js";
import { units } from "../../lib/units.js";

// Over less than this, the noise in positions would swamp a speed.
const LEAST_SPAN_MS = 4000;

export async function loadTrack(path) {
  const [route, fixes, slices] = await Promise.all([
    get(`${path}/route`),
    getAll(`${path}/fixes`),
    getAll(`${path}/slices`, { reasons_in: units.speed }),
  ]);
  for (const fix of fixes) fix.ms = Date.parse(fix.time);
  fixes.forEach((fix, k) => (fix.shown_kmh = fix.speed_kmh ?? speedAround(fixes, k)));
  // Slices overlap. Each is shown for the time that no earlier one covers.
  for (const slice of slices) {
    slice.end_ms = Date.parse(slice.end);
    slice.start_ms = slice.end_ms - 1000 * slice.weight_s;
    slice.colour = LABELS[slice.label] ?? UNLABELLED;
  }
  const points = pointsWithDistance(route);
  const between = (start_ms, end_ms) =>
    lineBetween(points, distanceAt(fixes, start_ms), distanceAt(fixes, end_ms));
  function sliceAt(ms) {
    const slice = slices[lastAtMost(slices, "start_ms", ms)];
    return slice && slice.start_ms <= ms && ms <= slice.end_ms ? slice : null;
  }
  return { route, fixes, slices, between, sliceAt };
}

function speedAround(fixes, k) {
  const { ms } = fixes[k];
  const before = fixes[lastAtMost(fixes, "ms", ms - LEAST_SPAN_MS)];
  const [from, to] = k ? [before, fixes[k]] : [fixes[0], fixes[1]];
  return to ? (3600 * (to.distance_m - from.distance_m)) / (to.ms - from.ms) : null;
}

function distanceAt(fixes, ms) {
  const k = lastAtMost(fixes, "ms", ms);
  const [from, to] = [fixes[k], fixes[k + 1]];
  return (
    from.distance_m +
    (to ? (Math.max(ms - from.ms, 0) / (to.ms - from.ms)) * (to.distance_m - from.distance_m) : 0)
  );
}

/** The route's points, each with the distance driven to it. */
function pointsWithDistance({ geometry, properties }) {
  let total_m = 0;
  const points = geometry.coordinates.flat().map((at, k, all) => {
    total_m += metresBetween(all[k - 1] ?? at, at);
    return { at, m: total_m };
  });
  for (const point of points) point.m *= properties.distance_m / (total_m || 1);
  return points;
}

function lineBetween(points, from_m, to_m) {
  const [first, last] = [from_m, to_m].map((m) => lastAtMost(points, "m", m));
  function pointAt(k, m) {
    const [a, b] = [points[k], points[k + 1] ?? points[k]];
    const share = b.m > a.m ? (m - a.m) / (b.m - a.m) : 0;
    return [
      a.at[0] + share * degreesBetween(a.at[0], b.at[0]),
      a.at[1] + share * (b.at[1] - a.at[1]),
    ];
  }
  return [
    pointAt(first, from_m),
    ...points.slice(first + 1, last + 1).map((point) => point.at),
    pointAt(last, to_m),
  ];
}
