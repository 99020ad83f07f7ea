// A driver's driving situations, and maps of the likeliest one and of the speed on each road.

import { histogram } from "../charts/bars.js";
import { driverPath, get, getAll, ifAbsent } from "../lib/api.js";
import { category } from "../lib/colours.js";
import { h } from "../lib/dom.js";
import { count, percent } from "../lib/format.js";
import { go, link } from "../lib/links.js";
import { analysisHeading } from "../parts/analysis.js";
import { noTripsYet } from "../parts/nothing-yet.js";
import { topicMap } from "../parts/topics/map.js";
import { rangeText, signalName, situationText } from "../parts/topics/situations.js";
import { card, emptyCard, pin } from "../ui/blocks.js";
import { button, select } from "../ui/controls.js";

export default async function topicsPage(query) {
  const drivers = (await getAll("/v1/drivers")).map((driver) => driver.driver_id);
  const id = query.id ?? drivers[0];
  if (!id) return [analysisHeading(), h(".card", noTripsYet())];
  const onchange = ({ target }) => go(link("topics", { id: target.value }));
  const names = new Map([...new Set([...drivers, id])].map((name) => [name, name]));
  return [
    analysisHeading(select({ "aria-label": "Driver", onchange }, names, id)),
    await topicsOf(`${driverPath(id)}/topics`),
  ];
}

async function topicsOf(path) {
  const found = (await get(path, { limit: 1000 }).catch(ifAbsent)) ?? {
    items: [],
    reason: "This driver has no finished trip.",
  };
  if (!found.items.length) return emptyCard("No topics yet", found.reason);
  const topics = found.items.filter((topic) => topic.share > 0);
  const map = topicMap(path, (await get(`${path}/map`)).features, found.items);
  const note = `A topic is a situation that recurs: a spread of speeds and times of day. ${count(found.trips, "trip")} hold ${count(topics.length, "topic")}, here with their shares of the fixes. Choose one to see its roads alone.`;
  const rows = topics.map((topic) => topicRow(topic, found.signals, map.showOnly));
  return h(".split.aside", map.element, card("Topics", { note }, h("ul.list.long.tall", rows)));
}

function topicRow({ id, share, likeliest, marginals }, signals, choose) {
  const shapes = signals.map((signal) =>
    h(
      "div",
      histogram(`Spread of ${signalName(signal)}`, marginals[signal.name], category(id)),
      h(
        "small.scale",
        rangeText(signal).map((end) => h("span", end)),
      ),
    ),
  );
  return h(
    "li",
    pin(String(id + 1), category(id)),
    h(
      "div",
      button(situationText(likeliest), () => choose(id), "link"),
      h(".shapes", shapes),
    ),
    h("span.number", percent(share)),
  );
}
