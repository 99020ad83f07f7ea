// What pages draw on a map.
//
// A line is { line: [[lon, lat], ...], colour, width, opacity }.
// A point is { at: [lon, lat], colour, radius, opacity, outline, heading, text, caption, tip, pick }:
// with a `heading` it is an arrow, `text` goes inside it and `caption` beside it. `tip()` gives what
// is shown under the pointer, and `pick()` is called on a click. Further out than `fromZoom` a mark
// is not drawn, though it can still be picked.

import { INK } from "../lib/colours.js";
import { mapFont, project } from "./view.js";

const REACH_PX = 14;
// Where a numbered point may move to, as [dx, dy], nearest first.
const ASIDES = [0, 8, 16, 24, 36, 48].flatMap((px) =>
  [-2, 2, 4, 0, -1, -3, 1, 3].map((eighth) =>
    [Math.cos, Math.sin].map((axis) => px * axis((eighth * Math.PI) / 4)),
  ),
);
// An arrow's corners, as [degrees from its heading, radii from its middle].
const ARROW = [
  [0, 1.4],
  [140, 1.2],
  [180, 0.45],
  [220, 1.2],
];
const FONT = mapFont(600);

export const lonLat = ({ lon, lat }) => [lon, lat];

export const projected = (mark) => ({ ...mark, points: (mark.line ?? [mark.at]).map(project) });

/** Lines with a white edge, which lifts them off the roads. */
export const cased = (lines) => [
  ...lines.map((mark) => ({ line: mark.line, colour: "#fff", width: mark.width + 3 })),
  ...lines,
];

export function drawLayer(context, view, marks) {
  spread(view, marks.filter((mark) => mark.text).reverse());
  for (const mark of marks) drawMark(context, view, mark);
}

/** Moves each numbered point aside, as little as it must, from those before it. */
function spread(view, marks) {
  const placed = [];
  for (const mark of marks) {
    const [x, y] = view.toScreen(mark.points[0]);
    const free = ([dx, dy]) =>
      placed.every(
        (other) => Math.hypot(other.x - x - dx, other.y - y - dy) > other.radius + mark.radius + 1,
      );
    mark.aside = ASIDES.find(free) ?? ASIDES[0];
    placed.push({ x: x + mark.aside[0], y: y + mark.aside[1], radius: mark.radius });
  }
}

const onScreen = (view, { points, aside = [0, 0] }) =>
  view.toScreen(points[0]).map((px, axis) => px + aside[axis]);

function drawMark(context, view, mark) {
  if (view.zoom < mark.fromZoom) return;
  context.globalAlpha = mark.opacity ?? 1;
  (mark.line ? drawLine : drawPoint)(context, view, mark);
  context.globalAlpha = 1;
}

/** The nearest of these points within reach. Of two as near, the upper. */
export function markAt(view, marks, px, py) {
  let [found, least] = [null, REACH_PX];
  for (const mark of marks) {
    const [x, y] = onScreen(view, mark);
    const gap = Math.max(Math.hypot(x - px, y - py) - mark.radius, 0);
    if (gap <= least) [found, least] = [mark, gap];
  }
  return found;
}

function drawLine(context, view, { points, colour, width }) {
  context.beginPath();
  for (const point of points) context.lineTo(...view.toScreen(point));
  Object.assign(context, { strokeStyle: colour, lineWidth: width });
  context.stroke();
}

function drawPoint(context, view, mark) {
  const { points, aside, colour, radius, outline, heading, text, caption } = mark;
  const [x, y] = onScreen(view, mark);
  if (x < -radius || y < -radius || x > view.width + radius || y > view.height + radius) return;
  if (aside?.some(Boolean)) {
    context.beginPath();
    context.moveTo(x, y);
    context.lineTo(...view.toScreen(points[0]));
    Object.assign(context, { strokeStyle: colour, lineWidth: 2 }).stroke();
  }
  context.beginPath();
  if (heading == null) context.arc(x, y, radius, 0, 2 * Math.PI);
  else {
    for (const [turn, reach] of ARROW) {
      const angle = ((heading + turn) * Math.PI) / 180;
      context.lineTo(x + radius * reach * Math.sin(angle), y - radius * reach * Math.cos(angle));
    }
    context.closePath();
  }
  Object.assign(context, {
    fillStyle: colour,
    strokeStyle: outline ?? "#fff",
    lineWidth: radius > 4 ? 3.5 : 2,
  });
  if (outline !== null) context.stroke();
  context.fill();
  if (!text && !caption) return;
  Object.assign(context, { font: FONT, textBaseline: "middle", globalAlpha: 1 });
  Object.assign(context, { textAlign: "center", fillStyle: "#fff" });
  context.fillText(text ?? "", x, y + 0.5);
  if (!caption) return;
  const [gap, width] = [radius + 6, context.measureText(caption).width];
  const left = x + gap + width < view.width ? x + gap : x - gap - width;
  Object.assign(context, {
    textAlign: "left",
    fillStyle: INK,
    strokeStyle: "#fff",
    lineWidth: 3.5,
  });
  context.strokeText(caption, left, y);
  context.fillText(caption, left, y);
}
