// The latest events and abnormal driving, from the service's stream.

import { url } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { exactClock, speed, words } from "../../lib/format.js";
import { redraw } from "../../lib/links.js";
import { pageSignal } from "../../lib/visit.js";
import { notice } from "../../ui/blocks.js";
import { button } from "../../ui/controls.js";

const ALERTS_KEPT = 6;

export function alertFeed() {
  const [rows, quiet] = [h("ul.list", { role: "log" }), h("p.muted", "None so far.")];
  const trouble = h(".slot");
  const types = ["event", "driving.abnormal"];
  const stream = new EventSource(url("/v1/live/stream", { types: types.join() }));
  // The browser reconnects by itself after a break, but not after a refusal.
  stream.onerror = () => {
    if (stream.readyState !== EventSource.CLOSED) return;
    quiet.remove();
    fill(trouble, notice("alert", "Alerts have stopped", button("Try again", redraw)));
  };
  function add({ data }) {
    const { vehicle_id, kind, start, speed_kmh, mean_speed_kmh } = JSON.parse(data);
    const what = `${kind ? words(kind) : "Abnormal driving"} at ${speed(speed_kmh ?? mean_speed_kmh)}`;
    rows.prepend(
      h("li", h("div", h("strong", what), h("small", `${vehicle_id} · ${exactClock(start)}`))),
    );
    rows.children[ALERTS_KEPT]?.remove();
    quiet.remove();
  }
  for (const type of types) stream.addEventListener(type, add);
  pageSignal().addEventListener("abort", () => stream.close());
  return [trouble, quiet, rows];
}
