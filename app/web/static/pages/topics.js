// A driver's driving situations, and maps of the likeliest one and of the speed on each road.

import { histogram } from "../charts/bars.js";
import { driverPath, get, ifAbsent } from "../lib/api.js";
import { category, DISTINCT, MUTED, RAMP } from "../lib/colours.js";
import { debounced, h } from "../lib/dom.js";
import { count, number, percent, speed, words } from "../lib/format.js";
import { redraw } from "../lib/links.js";
import { clamp } from "../lib/numbers.js";
import { units } from "../lib/units.js";
import { createMap } from "../map/map.js";
import { driverHeading } from "../parts/drivers.js";
import { card, emptyCard, legend, pin } from "../ui/blocks.js";
import { button, field, toggle } from "../ui/controls.js";
import { slot } from "../ui/loading.js";

const VIEWS = {
  topic: "Topic",
  modelled: "Modelled speed",
  empirical: "Seen speed",
  hourly: "By hour",
};
const NOTES = {
  topic: "Each learned road has the colour of its likeliest topic.",
  modelled: "The likeliest speed, which borrows from similar roads where there is little data.",
  empirical: "The commonest speed recorded on each road.",
  hourly: "The speed to expect at this time of day.",
};

const CROWD = 500; // of road states, which then get smaller dots

const timeOfDay = (hours) =>
  new Date(Math.round(2 * hours) * 1_800_000).toLocaleTimeString(undefined, {
    timeZone: "UTC",
    timeStyle: "short",
  });

function signalText(signal, value) {
  if (signal === "speed_kmh") return speed(value);
  return signal === "time_of_day_h"
    ? `around ${timeOfDay(value)}`
    : `${words(signal)} ${number(value, 1)}`;
}

const situationText = (values) =>
  Object.entries(values)
    .filter(([, value]) => value !== null)
    .map(([signal, value]) => signalText(signal, value))
    .join(", ");

export default async function topicsPage({ id }) {
  const path = `${driverPath(id)}/topics`;
  const found = (await get(path).catch(ifAbsent)) ?? {
    items: [],
    reason: "This driver has no finished trip.",
  };
  if (!found.items.length) {
    const why = found.refit_pending
      ? "They are being learned. This takes a moment after an upload."
      : found.reason;
    return [
      driverHeading(id),
      emptyCard("No topics yet", why, found.refit_pending && h("p", button("Look again", redraw))),
    ];
  }
  const topics = found.items.filter((topic) => topic.share > 0);
  const note = `Situations that recur in ${count(found.trips, "trip")}, largest first.`;
  return [
    driverHeading(id),
    h(
      ".split.aside",
      mapCard(path, (await get(`${path}/map`)).features, topics),
      card(
        "Topics",
        { note },
        h(
          "ul.list",
          topics.slice(0, DISTINCT).map((topic) => topicRow(topic, found.signals)),
        ),
        topics.length > DISTINCT &&
          h("small", `And ${count(topics.length - DISTINCT, "smaller topic")}, grey on the map.`),
      ),
    ),
  ];
}

function topicRow({ id, share, likeliest, marginals }, signals) {
  const shapes = signals.map(({ name }) => {
    const title = words(name.replace(/_(kmh|h)$/, ""));
    return h(
      "div",
      histogram(`Spread of ${title}`, marginals[name], category(id)),
      h("small", title),
    );
  });
  return h(
    "li",
    pin(String(id + 1), category(id)),
    h("div", h("strong", situationText(likeliest)), h(".shapes", shapes)),
    h("span.number", percent(share)),
  );
}

function mapCard(path, states, topics) {
  const map = createMap("Topics and speeds by road", ["states"], "tall");
  const [key, note] = [slot("div"), h("span")];
  const hasSpeed = states.some(({ properties }) => "speed_kmh" in properties.modelled);
  const { bySpeed, speedKey } = speedScale(states);
  const hourName = h("small");
  const hour = h("input", {
    type: "range",
    min: 0,
    max: 23.5,
    step: 0.5,
    value: 8,
    oninput: debounced(() => show("hourly"), 80),
  });
  const hourField = field("Time of day", hour, hourName);
  const smallest = states.length > CROWD ? 2 : 3.5;
  const topicKey = topics.slice(0, DISTINCT).map(({ id }) => [`Topic ${id + 1}`, category(id)]);

  function draw(view, features) {
    const kmhOf = (state) => (view === "hourly" ? state.forecast_speed_kmh : state[view].speed_kmh);
    const marks = features.map(({ geometry, properties: state }) => ({
      at: geometry.coordinates,
      colour: view === "topic" ? category(state.topic) : bySpeed(kmhOf(state)),
      radius: Math.min(smallest + Math.log2(state.visits || 1) / 3, 4.5),
      outline: null,
      tip: () =>
        `${view === "topic" ? `Topic ${state.topic + 1}: ${situationText(state.modelled)}` : speed(kmhOf(state))}\n${count(state.visits, "trip")}`,
    }));
    map.show(
      "states",
      marks.sort((a, b) => a.radius - b.radius),
    );
  }

  function show(view) {
    note.textContent = NOTES[view];
    hourField.hidden = view !== "hourly";
    hourName.textContent = timeOfDay(hour.value);
    key.load(async (isLatest) => {
      const features =
        view === "hourly" ? (await get(`${path}/map`, { hour: hour.value })).features : states;
      if (isLatest()) draw(view, features);
      return legend(view === "topic" ? topicKey : speedKey);
    });
  }

  map.frame(states.map(({ geometry }) => geometry.coordinates));
  show("topic");
  return card(
    "Map",
    { note, actions: hasSpeed && toggle("Colour by", VIEWS, "topic", show) },
    hourField,
    map.element,
    key,
  );
}

/** Colours in steps of a multiple of 5, in the user's unit, that span 95% of the roads. */
function speedScale(states) {
  const speeds = states
    .map(({ properties }) => (properties.empirical.speed_kmh ?? 0) / units.km)
    .sort((a, b) => a - b);
  const step =
    5 * Math.ceil(Math.max((speeds[Math.floor(0.95 * speeds.length)] ?? 0) / RAMP.length / 5, 1));
  const bySpeed = (kmh) =>
    kmh == null ? MUTED : RAMP[clamp(Math.floor(kmh / units.km / step), 0, RAMP.length - 1)];
  const speedKey = RAMP.map((colour, k) => [
    k + 1 < RAMP.length ? `${k * step}–${(k + 1) * step}` : `${k * step} ${units.speed} or more`,
    colour,
  ]);
  return { bySpeed, speedKey };
}
