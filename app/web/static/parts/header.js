// The bar above every page: the fleet's name, sections, units and signing out.

import { zone } from "../lib/calendar.js";
import { fill, h } from "../lib/dom.js";
import { link, redraw } from "../lib/links.js";
import { may, session, signOut } from "../lib/session.js";
import { units } from "../lib/units.js";
import { tabs } from "../ui/blocks.js";
import { button, toggle } from "../ui/controls.js";
import { showFailure } from "../ui/loading.js";

const SECTIONS = {
  fleet: "Fleet",
  drivers: "Drivers",
  live: "Live",
  upload: "Upload",
  model: "Analysis",
};

export function drawHeader(header, section) {
  const sections = Object.entries(SECTIONS)
    .filter(([page]) => page !== "upload" || may("ingest"))
    .map(([page, name]) => [name, link(page), page === section]);
  const leave = () => signOut().then(redraw, (error) => showFailure(error));
  fill(
    header,
    button("Skip to the content", () => document.querySelector("main").focus(), "skip"),
    h(
      "a.brand",
      { href: link("fleet"), "aria-label": "odograph" },
      h("img", { src: "/static/logo.svg", alt: "" }),
      h("span.extra", "odograph"),
    ),
    h(
      "a.fleet-name",
      { href: link("settings"), title: "The fleet's settings" },
      h("strong", session.fleetName),
      h("small", `${zone()} time`),
    ),
    tabs("Sections", sections),
    h(
      ".actions",
      toggle("Units", { "km/h": "km/h", mph: "mph" }, units.speed, (name) => {
        units.speed = name;
        redraw();
      }),
      h("a.extra", { href: link("settings") }, "Settings"),
      h("a.extra", { href: "/docs" }, "API"),
      button("Sign out", leave, "quiet"),
    ),
  );
}
