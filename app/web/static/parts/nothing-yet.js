// What several pages say when they have nothing to show.

import { h } from "../lib/dom.js";
import { link } from "../lib/links.js";
import { may } from "../lib/session.js";
import { empty, emptyCard } from "../ui/blocks.js";

export const noTripsYet = () =>
  empty(
    "No trips yet",
    "Scorecards, maps and destinations appear once the fleet has some driving.",
    may("ingest") && h("a.button.primary", { href: link("upload") }, "Upload a file"),
  );

export const noTripsByDriver = () =>
  emptyCard("No trips", "The fleet has no finished trip by this driver in this period.");

export const NO_EVENTS = "None was found in the driving that could be measured.";
