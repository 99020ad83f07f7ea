// The fleet's road networks, and the two ways to add one.

import { send } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, day, number, percent } from "../lib/format.js";
import { redraw } from "../lib/links.js";
import { may, session } from "../lib/session.js";
import { card, notice } from "../ui/blocks.js";
import { ask, button, filePicker } from "../ui/controls.js";
import { finished } from "../ui/job.js";
import { showFailure, slot } from "../ui/loading.js";
import { progress } from "../ui/progress.js";
import { pagedTable } from "../ui/table.js";
import { actionsColumn, done } from "./manage.js";

const WHY = "Roads give routes and speed limits.";
const FAILING = "The roads could not be added";

export const mayFetchRoads = () => may("admin") && session.configuration.fetch_roads;

export const isRoadFile = ({ name }) => /\.(pbf|osm|graphml)(\.(gz|bz2))?$/i.test(name);

/** Buttons that add roads. `added()` is then called, and what it gives is shown with the news. */
function roadAdder(added, look) {
  const status = h(".slot");
  async function run(start) {
    const meter = progress();
    fill(status, meter.element);
    buttons.disabled = true;
    try {
      const {
        new_networks,
        trajectories,
        skipped,
        warnings = [],
      } = await finished(start(meter), FAILING, meter.showJob);
      const news = new_networks
        ? `Roads added. ${count(trajectories, "trip")} matched again.`
        : "No roads were added: there were none that the fleet lacks.";
      fill(
        status,
        h("p", { role: "status" }, h("strong", news), " ", added()),
        skipped.map((why) => h("p", why)),
        warnings.map((warning) => notice("caution", "Check these roads", h("p", warning))),
      );
    } catch (error) {
      showFailure(error, status, FAILING);
    }
    buttons.disabled = false;
  }
  const add = (file) => run((meter) => meter.send("/v1/networks", file));
  const buttons = h(
    "fieldset",
    h(
      ".actions",
      mayFetchRoads() &&
        button(
          "Get missing roads",
          () => run(() => send("POST", "/v1/networks", { missing: true })),
          look,
        ),
      filePicker("Add an extract", "plain", ([file]) => file && add(file)),
      h(
        "small",
        mayFetchRoads()
          ? "Getting roads tells OpenStreetMap's servers the area. An extract (.osm.pbf) tells nobody."
          : "An extract is an OpenStreetMap file (.osm.pbf) of your area.",
      ),
    ),
  );
  return { add, controls: [buttons, status] };
}

export const missingRoads = (title) =>
  notice(
    "caution",
    title,
    h("p", `${WHY} Without them, drivers are compared with each other, and with any speed cap.`),
    may("admin")
      ? roadAdder(() => button("Refresh", redraw, "link"), "primary").controls
      : h("p", "Whoever has an admin key can add them."),
  );

export function roadsCard() {
  const networks = slot();
  const columns = [
    ...COLUMNS,
    may("admin") && actionsColumn((one) => ({ Delete: () => remove(one) })),
  ];
  const list = () =>
    void networks.load(() => pagedTable("roads", "/v1/networks", { limit: 5 }, columns));
  const { add, controls } = roadAdder(list, "plain");
  list();
  return {
    add,
    element: card(
      "Roads",
      { note: `${WHY} They are optional, and can come later.` },
      networks,
      may("admin") && controls,
    ),
  };
}

const remove = ({ id, name }) =>
  ask(
    `Delete the roads ${name}?`,
    "Delete",
    () =>
      finished(send("DELETE", `/v1/networks/${id}`), "The roads could not be deleted").then(
        done("Roads deleted"),
      ),
    h("p", "Trips on them are matched and scored again, on any other roads that the fleet has."),
  );

const COLUMNS = [
  { name: "Network", cell: (network) => network.name },
  { name: "Added", look: "extra", cell: (network) => day(network.created_at) },
  { name: "Roads", look: "number", cell: (network) => number(network.ways) },
  { name: "With a limit", look: "number", cell: (network) => percent(network.speed_limit_share) },
];
