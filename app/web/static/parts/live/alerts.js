// The last hour's events and abnormal driving, from the service's stream.

import { url } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { exactClock, inUnits, speed, words } from "../../lib/format.js";
import { link } from "../../lib/links.js";
import { listen } from "../../lib/stream.js";
import { outage } from "../../ui/messages.js";
import { eventFigures } from "../events.js";

const ALERTS_KEPT = 500;
const TYPES = ["event", "driving.abnormal"];

export function alertFeed() {
  const [rows, quiet] = [h("ul.list.long", { role: "log" }), h("p.muted", "Connecting…")];
  const trouble = outage("Alerts have stopped");
  function add(type, alert) {
    if (!TYPES.includes(type)) return;
    rows.prepend(alertRow(alert));
    rows.children[ALERTS_KEPT]?.remove();
    quiet.remove();
  }
  listen(url("/v1/live/stream", { types: TYPES.join() }), add, (error) => {
    quiet.textContent = error ? "Not known until the service answers." : "None so far.";
    trouble(error);
  });
  return [quiet, rows];
}

function alertRow(alert) {
  const { vehicle_id, driver_id, kind, start, reasons, speed_limit_kmh } = alert;
  const what = kind ? words(kind) : "Abnormal driving";
  // A slice does not say whether its limit is mapped or inferred.
  const limit = speed_limit_kmh ? [`judged against ${speed(speed_limit_kmh)}`] : [];
  const why = kind ? eventFigures(alert) : words(inUnits([...reasons, ...limit].join("; ")));
  // A trip that has only just begun has no id yet.
  const href = link("trip", {
    ...(alert.trajectory_id ? { id: alert.trajectory_id } : { vehicle: vehicle_id }),
    at: start,
    kind,
  });
  return h(
    "li",
    h(
      "div",
      h("a", { href }, `${what} at ${speed(alert.speed_kmh ?? alert.mean_speed_kmh)}`),
      h("small", why),
      h("small", [...new Set([driver_id, vehicle_id]), exactClock(start)].join(" · ")),
    ),
  );
}
