// Links to a driver's pages, and the heading that those share.

import { h } from "../lib/dom.js";
import { here, link } from "../lib/links.js";
import { session } from "../lib/session.js";
import { heading, tabs } from "../ui/blocks.js";

const TABS = { driver: "Scorecard", hours: "Hours", talks: "Talks", destinations: "Destinations" };

export const driverLink = (id) => h("a", { href: link("driver", { id }) }, id);

export const driverHeading = (id, options) => [
  heading(id, {
    above: !session.driverId && h("a", { href: link("drivers") }, "Drivers"),
    ...options,
  }),
  !session.driverId &&
    tabs(
      "This driver",
      Object.entries(TABS).map(([page, name]) => [name, link(page, { id }), page === here().page]),
    ),
];
