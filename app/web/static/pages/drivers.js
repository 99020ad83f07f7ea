// Every driver, with a search by name.

import { debounced, h } from "../lib/dom.js";
import { day, number } from "../lib/format.js";
import { remember } from "../lib/links.js";
import { ifStillHere } from "../lib/visit.js";
import { driverLink } from "../parts/drivers.js";
import { noTripsYet } from "../parts/nothing-yet.js";
import { empty, heading } from "../ui/blocks.js";
import { slot } from "../ui/loading.js";
import { pagedTable, toFirstPage } from "../ui/table.js";

export default function driversPage({ find = "" }) {
  const list = slot();
  const show = (contains) =>
    list.load(() =>
      pagedTable("drivers", "/v1/drivers", { contains, limit: 25 }, COLUMNS, () =>
        contains.trim()
          ? empty("No such driver", `No name holds “${contains.trim()}”.`)
          : noTripsYet(),
      ),
    );
  const oninput = debounced(
    ifStillHere(() => {
      remember({ find: search.value });
      toFirstPage("drivers");
      show(search.value);
    }),
  );
  const search = h("input", {
    type: "search",
    value: find,
    placeholder: "Find a driver",
    "aria-label": "Find a driver",
    oninput,
  });
  const below = "Where no driver is named, the vehicle stands in.";
  return h(".rows.narrow", heading("Drivers", { below, actions: search }), h(".card", show(find)));
}

const COLUMNS = [
  { name: "Driver", cell: (driver) => driverLink(driver.driver_id) },
  { name: "First trip", look: "extra", cell: (driver) => day(driver.first_start) },
  { name: "Last trip", cell: (driver) => day(driver.last_end) },
  { name: "All trips", look: "number", cell: (driver) => number(driver.trajectories) },
];
