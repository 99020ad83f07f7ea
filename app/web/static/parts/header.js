// The bar above every page: the fleet's name, sections, units and signing out.

import { zone } from "../lib/calendar.js";
import { fill, h } from "../lib/dom.js";
import { here, link, redraw } from "../lib/links.js";
import { may, session, signOut } from "../lib/session.js";
import { units } from "../lib/units.js";
import { tabs } from "../ui/blocks.js";
import { button, toggle } from "../ui/controls.js";
import { showFailure } from "../ui/loading.js";

const SECTIONS = {
  fleet: "Fleet",
  drivers: "Drivers",
  inbox: "Coaching",
  hours: "Hours",
  report: "Report",
  live: "Live",
  upload: "Upload",
  model: "Analysis",
  settings: "Settings",
};

const DRIVERS_OWN = { driver: "Your score", hours: "Your hours", disputes: "Your disputes" };

function sectionsOf(section) {
  if (session.driverId) {
    const present = Object.hasOwn(DRIVERS_OWN, here().page) ? here().page : "driver";
    return Object.entries(DRIVERS_OWN).map(([page, name]) => [
      name,
      link(page, { id: session.driverId }),
      page === present,
    ]);
  }
  const closed = { upload: !may("ingest"), model: session.limited };
  return Object.entries(SECTIONS)
    .filter(([page]) => !closed[page])
    .map(([page, name]) => [name, link(page), page === section]);
}

export function drawHeader(header, section) {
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
      h("strong", [session.fleetName, session.team].filter(Boolean).join(" · ")),
      h("small", `${zone()} time`),
    ),
    tabs("Sections", sectionsOf(section)),
    h(
      ".actions",
      toggle("Units", { "km/h": "km/h", mph: "mph" }, units.speed, (name) => {
        units.speed = name;
        redraw();
      }),
      !session.driverId && h("a.extra", { href: "/docs" }, "API"),
      button("Sign out", leave, "quiet"),
    ),
  );
}
