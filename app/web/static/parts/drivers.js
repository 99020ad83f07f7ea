// Links to a driver's pages, and the heading that those share.

import { h } from "../lib/dom.js";
import { here, link } from "../lib/links.js";
import { heading } from "../ui/blocks.js";

const TABS = { driver: "Scorecard", destinations: "Destinations", topics: "Topics and speeds" };

/** The chosen period goes with the user from page to page. */
export function pageOfDriver(page, id) {
  const { from, to } = here().query;
  return link(page, { id, from, to });
}

export const driverLink = (id) => h("a", { href: pageOfDriver("driver", id) }, id);

export const driverHeading = (id, options) => [
  heading(id, { above: h("a", { href: link("drivers") }, "Drivers"), ...options }),
  h(
    "nav",
    { "aria-label": "This driver" },
    Object.entries(TABS).map(([page, name]) =>
      h(
        "a",
        { href: pageOfDriver(page, id), "aria-current": page === here().page && "page" },
        name,
      ),
    ),
  ),
];
