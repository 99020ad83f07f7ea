// The heading of the pages that show the papers' models. No score rests on what they show.

import { h } from "../lib/dom.js";
import { here, link } from "../lib/links.js";
import { facts, heading, tabs } from "../ui/blocks.js";

const TABS = { model: "Behaviour", topics: "Topics and speeds" };

export const analysisHeading = (actions) => [
  heading("Analysis", {
    below: "Statistical descriptions of the driving, for analysts. Scores do not depend on them.",
    actions,
  }),
  tabs(
    "Analysis",
    Object.entries(TABS).map(([page, name]) => [name, link(page), page === here().page]),
  ),
];

/** Rows of [term, meaning]. */
export const glossary = (...rows) =>
  h("details.card", h("summary", "What the terms mean"), facts(...rows));
