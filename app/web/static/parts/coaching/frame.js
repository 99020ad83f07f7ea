// The heading of the coaching pages, and the words for a change in a score.

import { h } from "../../lib/dom.js";
import { number } from "../../lib/format.js";
import { here, link } from "../../lib/links.js";
import { heading, tabs } from "../../ui/blocks.js";

const TABS = { inbox: "Inbox", disputes: "Disputes", talks: "Talks", review: "Review log" };

export const coachingHeading = (options) => [
  heading(TABS[here().page], options),
  tabs(
    "Coaching",
    Object.entries(TABS).map(([page, name]) => [name, link(page), page === here().page]),
  ),
];

const signed = (points) => (Math.round(points) > 0 ? "+" : "") + number(points).replace("-", "−");

/** A net change, over its interval. */
export const netPoints = ({ points, interval: [low, high] }) => [
  h("strong", signed(points)),
  h("small", `${signed(Math.floor(low))} to ${signed(Math.ceil(high))}`),
];

export const fromTo = ({ before, after }) => `${number(before)} → ${number(after)}`;
