// The bar above every page: sections, units and signing out.

import { fill, h } from "../lib/dom.js";
import { link, redraw } from "../lib/links.js";
import { may, signOut } from "../lib/session.js";
import { units } from "../lib/units.js";
import { button, toggle } from "../ui/controls.js";
import { showFailure } from "../ui/loading.js";

const SECTIONS = {
  fleet: "Fleet",
  drivers: "Drivers",
  live: "Live",
  model: "Behaviour",
  upload: "Upload",
};

export function drawHeader(header, section) {
  const tabs = Object.entries(SECTIONS)
    .filter(([page]) => page !== "upload" || may("ingest"))
    .map(([page, name]) =>
      h("a", { href: link(page), "aria-current": page === section && "page" }, name),
    );
  const leave = () => signOut().then(redraw, (error) => showFailure(error));
  fill(
    header,
    button("Skip to the content", () => document.querySelector("main").focus(), "skip"),
    h(
      "a.brand",
      { href: link("fleet") },
      h("img", { src: "/static/logo.svg", alt: "" }),
      "odograph",
    ),
    h("nav", { "aria-label": "Sections" }, tabs),
    h(
      ".actions",
      toggle("Units", { "km/h": "km/h", mph: "mph" }, units.speed, (name) => {
        units.speed = name;
        redraw();
      }),
      h("a.extra", { href: "/docs" }, "API"),
      button("Sign out", leave, "quiet"),
    ),
  );
}
