// Links to a driver's pages, and the heading that those share.

import { h } from "../lib/dom.js";
import { here, link } from "../lib/links.js";
import { heading, tabs } from "../ui/blocks.js";

const TABS = { driver: "Scorecard", destinations: "Destinations" };

export const driverLink = (id) => h("a", { href: link("driver", { id }) }, id);

export const driverHeading = (id, options) => [
  heading(id, { above: h("a", { href: link("drivers") }, "Drivers"), ...options }),
  tabs(
    "This driver",
    Object.entries(TABS).map(([page, name]) => [name, link(page, { id }), page === here().page]),
  ),
];
