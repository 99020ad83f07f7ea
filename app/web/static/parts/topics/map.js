// A driver's learned roads, coloured by their likeliest topic or by a speed.

import { get } from "../../lib/api.js";
import { category, MUTED, RAMP } from "../../lib/colours.js";
import { debounced, h } from "../../lib/dom.js";
import { count, speed } from "../../lib/format.js";
import { chosen, numbersIn, remember } from "../../lib/links.js";
import { clamp } from "../../lib/numbers.js";
import { units } from "../../lib/units.js";
import { ifStillHere } from "../../lib/visit.js";
import { createMap } from "../../map/map.js";
import { card, legend } from "../../ui/blocks.js";
import { addressToggle, button, field } from "../../ui/controls.js";
import { slot } from "../../ui/loading.js";
import { situationText, timeOfDay } from "./situations.js";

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

/** Gives the `element`, and `showOnly(topic id)`. `topics` are in the order of their ids. */
export function topicMap(path, states, topics) {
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
    value: numbersIn("hour")[0] ?? 8,
    oninput: debounced(
      ifStillHere(() => {
        remember({ hour: hour.value });
        show();
      }),
      80,
    ),
  });
  const hourField = field("Time of day", hour, hourName);
  const smallest = states.length > CROWD ? 2 : 3.5;
  const topicText = ({ id, likeliest }) => `Topic ${id + 1}: ${situationText(likeliest)}`;

  function draw(view, features) {
    const kmhOf = (state) => (view === "hourly" ? state.forecast_speed_kmh : state[view].speed_kmh);
    const marks = features.map(({ geometry, properties: state }) => ({
      at: geometry.coordinates,
      colour: view === "topic" ? category(state.topic) : bySpeed(kmhOf(state)),
      radius: Math.min(smallest + Math.log2(state.visits || 1) / 3, 4.5),
      outline: null,
      tip: () =>
        `${view === "topic" ? topicText(topics[state.topic]) : speed(kmhOf(state))}\n${count(state.visits, "trip")} on this road`,
    }));
    map.show(
      "states",
      marks.sort((a, b) => a.radius - b.radius),
    );
  }

  function show() {
    const view = hasSpeed ? chosen("view", VIEWS) : "topic";
    const only = topics[numbersIn("topic")[0] - 1];
    note.textContent = NOTES[view];
    hourField.hidden = view !== "hourly";
    hourName.textContent = timeOfDay(hour.value);
    key.load(async (isLatest) => {
      const all =
        view === "hourly" ? (await get(`${path}/map`, { hour: hour.value })).features : states;
      const shown = all.filter(({ properties }) => !only || properties.topic === only.id);
      if (isLatest()) draw(view, shown);
      return [
        view !== "topic" && legend(speedKey),
        only &&
          h(
            "p",
            `${topicText(only)}. It is the likeliest on ${count(shown.length, "stretch", "stretches")} of road. `,
            button("Show all topics", () => showOnly(null), "link"),
          ),
      ];
    });
  }

  function showOnly(id) {
    remember({ topic: id === null ? null : id + 1 });
    show();
    map.element.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  map.frame(states.map(({ geometry }) => geometry.coordinates));
  show();
  const actions = hasSpeed && addressToggle("Colour by", "view", VIEWS, show);
  return { element: card("Map", { note, actions }, hourField, map.element, key), showOnly };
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
