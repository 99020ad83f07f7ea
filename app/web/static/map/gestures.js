// Moving a map by mouse, touch and keyboard. The wheel and a finger move the page instead, until
// the map has been clicked.

const CLICK_PX = 5;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const ZOOMS = { "+": 1, "=": 1, "-": -1 };

export function listenForGestures(canvas, view, { moved, hover, click }) {
  const held = new Map();
  const on = (name, handle) => canvas.addEventListener(name, handle, { passive: false });
  let dragged_px = 0;
  function zoomBy(...how) {
    view.zoomBy(...how);
    moved();
  }
  function pan(dx, dy) {
    view.pan(dx, dy);
    moved();
  }

  on("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    held.set(event.pointerId, [event.offsetX, event.offsetY]);
    dragged_px = held.size > 1 ? Infinity : 0;
  });
  on("pointermove", ({ pointerId, offsetX: x, offsetY: y }) => {
    if (!held.has(pointerId)) return hover(x, y);
    const [lastX, lastY] = held.get(pointerId);
    const other = [...held].find(([id]) => id !== pointerId)?.[1];
    held.set(pointerId, [x, y]);
    dragged_px += Math.hypot(x - lastX, y - lastY);
    if (other) {
      const apart = (px, py) => Math.hypot(px - other[0], py - other[1]) || 1;
      view.zoomBy(
        Math.log2(apart(x, y) / apart(lastX, lastY)),
        (x + other[0]) / 2,
        (y + other[1]) / 2,
      );
    }
    pan((x - lastX) / held.size, (y - lastY) / held.size);
  });
  for (const name of ["pointerup", "pointercancel"])
    on(name, (event) => held.delete(event.pointerId));
  on("pointerleave", () => hover(-Infinity, -Infinity));
  on("click", (event) => dragged_px < CLICK_PX && click(event.offsetX, event.offsetY));
  on("dblclick", (event) => zoomBy(1, event.offsetX, event.offsetY));
  on("wheel", (event) => {
    if (document.activeElement !== canvas && !event.ctrlKey) return;
    event.preventDefault();
    zoomBy(-event.deltaY / (event.deltaMode ? 8 : 250), event.offsetX, event.offsetY);
  });
  on("keydown", (event) => {
    const middle = [view.width / 2, view.height / 2];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ARROWS)
      pan(...ARROWS[event.key].map((way) => way * (event.shiftKey ? 120 : 20)));
    else if (event.key in ZOOMS) zoomBy(ZOOMS[event.key]);
    else if (event.key === "Enter") click(...middle);
    else return;
    event.preventDefault();
    hover(...middle);
  });
}
