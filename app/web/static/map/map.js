// A map on a canvas, which needs no WebGL and prints as it looks.

import { fill, h, onResize } from "../lib/dom.js";
import { clamp, niceStep } from "../lib/numbers.js";
import { units } from "../lib/units.js";
import { backdrop } from "./backdrop.js";
import { listenForGestures } from "./gestures.js";
import { drawLayer, markAt, projected } from "./marks.js";
import { project, View } from "./view.js";

const KEYS = "Arrow keys move the map, plus and minus zoom, and Enter picks what is in the middle.";

/** `layers` names the groups of marks, from the bottom up. `size` may be "short" or "tall". */
export function createMap(name, layers, size) {
  const view = new View();
  const marks = new Map(layers.map((layer) => [layer, []]));
  const ground = backdrop(() => repaint(true));
  const canvas = h("canvas", {
    tabindex: 0,
    role: "application",
    "aria-label": `${name}. ${KEYS}`,
  });
  const under = h("canvas"); // the backdrop, which changes far less often than the marks
  const [tip, scale, credit] = [
    h(".tip", { hidden: true, role: "status" }),
    h(".map-scale"),
    h(".map-credit"),
  ];
  const tool = (label, text, onclick) =>
    h("button", { type: "button", "aria-label": label, title: label, onclick }, text);
  const tools = h(
    ".map-tools",
    tool("Zoom in", "+", () => zoomBy(1)),
    tool("Zoom out", "−", () => zoomBy(-1)),
    tool("Show everything", h("span.frame"), () => fit(home)),
  );
  const element = h(
    ".map",
    { class: size },
    under,
    canvas,
    h(".map-sight"),
    tools,
    scale,
    credit,
    tip,
  );
  const find = (ability, x, y) =>
    markAt(
      view,
      [...marks.values()].flat().filter((mark) => mark[ability]),
      x,
      y,
    );
  let home = []; // what "Show everything" shows
  let fitted = null; // what stays in view through a resize, until the user moves the map
  let touched = false; // whether the user has moved it since
  let frame = 0;
  let groundStale = true;

  function fit(places) {
    if (!places.length) return;
    [fitted, touched, tip.hidden] = [places, false, true];
    if (view.width) view.fit(places.map(project));
    repaint(true);
  }

  function moved() {
    [fitted, touched, tip.hidden] = [null, true, true];
    repaint(true);
  }

  function zoomBy(levels) {
    view.zoomBy(levels);
    moved();
  }

  function repaint(groundToo) {
    groundStale ||= groundToo;
    if (groundToo) element.setAttribute("aria-busy", "true");
    frame ||= requestAnimationFrame(paint);
  }

  function paint() {
    frame = 0;
    if (view.width && groundStale && home.length) {
      ground.draw(cleared(under, view), view);
      credit.textContent = ground.credits.join(" · ");
      drawScale(scale, view);
      groundStale = false;
    }
    const context = cleared(canvas, view);
    for (const layer of marks.values()) drawLayer(context, view, layer);
    element.setAttribute("aria-busy", ground.waiting);
  }

  function hover(x, y) {
    const mark = find("tip", x, y);
    canvas.style.cursor = find("pick", x, y) ? "pointer" : "";
    tip.hidden = !mark;
    if (tip.hidden) return;
    fill(tip, mark.tip());
    tip.style.left = `${clamp(x - tip.offsetWidth / 2, 4, view.width - tip.offsetWidth - 4)}px`;
    tip.style.top = `${y > tip.offsetHeight + 20 ? y - tip.offsetHeight - 14 : y + 18}px`;
  }

  listenForGestures(canvas, view, {
    moved,
    hover,
    click(x, y) {
      hover(x, y);
      find("pick", x, y)?.pick();
    },
  });
  onResize(element, (width, height) => {
    Object.assign(view, { width, height });
    if (fitted) fit(fitted);
    groundStale = true;
    paint();
  });

  return {
    element,
    /** Look at these [lon, lat]. */
    fit,
    /** The same, and come back to them on "Show everything". */
    frame: (places) => fit((home = places)),
    /** For marks that move: keeps `wanted` in sight, and has "Show everything" show `all`. */
    follow(all, wanted = all) {
      home = all;
      const inSight = (place) => view.shows(project(place));
      if (!touched && !(fitted && wanted.every(inSight))) fit(wanted);
    },
    show(layer, shown) {
      marks.set(layer, shown.filter(Boolean).map(projected));
      repaint(false);
    },
  };
}

function cleared(canvas, { width, height }) {
  const [context, ratio] = [canvas.getContext("2d"), devicePixelRatio];
  const size = { width: Math.round(width * ratio), height: Math.round(height * ratio) };
  if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
  context.setTransform(ratio, 0, 0, ratio, 0, 0);
  context.clearRect(0, 0, width, height);
  return Object.assign(context, { lineCap: "round", lineJoin: "round" });
}

function drawScale(scale, { metresPerPx }) {
  const small = units.distance === "mi" ? ["ft", 0.3048] : ["m", 1];
  const [unit, unit_m] =
    40 * metresPerPx > 500 * small[1] ? [units.distance, 1000 * units.km] : small;
  const length = niceStep((40 * metresPerPx) / unit_m);
  scale.textContent = `${length.toLocaleString()} ${unit}`;
  scale.style.width = `${(length * unit_m) / metresPerPx}px`;
}
