// The pieces that every page is made of.

import { h } from "../lib/dom.js";

export function heading(title, { above, below, actions } = {}) {
  document.title = `${title} · odograph`;
  return h(
    ".heading",
    h("div", above && h(".crumbs", above), h("h1", title), below && h("p.muted", below)),
    actions && h(".actions", actions),
  );
}

export const card = (title, { note, actions } = {}, ...body) =>
  h(
    "section.card",
    { "aria-label": title },
    h(
      ".card-head",
      h("div", h("h2", title), note && h("p.muted", note)),
      actions && h(".actions", actions),
    ),
    body,
  );

/** Rows of [name, value, remark]. */
export const stats = (...rows) =>
  h(
    "dl.stats",
    rows
      .filter(Boolean)
      .map(([name, value, remark]) =>
        h("div", h("dt", name), h("dd", value), remark && h("dd.remark", remark)),
      ),
  );

/** Rows of [name, value]. */
export const facts = (...rows) =>
  h(
    "dl.facts",
    rows.filter(Boolean).map(([name, value]) => [h("dt", name), h("dd", value)]),
  );

/** `tone` is good, caution, alert or plain. */
export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);

export const notice = (tone, title, ...body) =>
  h(`.notice.${tone}`, { role: tone === "alert" && "alert" }, h("strong", title), body);

/** Links to sister pages, from rows of [name, href, whether it is the present page]. */
export const tabs = (name, rows) =>
  h(
    "nav",
    { "aria-label": name },
    rows.map(([text, href, current]) => h("a", { href, "aria-current": current && "page" }, text)),
  );

export const empty = (title, advice, action) =>
  h(".empty", h("h3", title), advice && h("p.muted", advice), action);

/** In place of a whole page's content. */
export const emptyCard = (...parts) => h(".card", empty(...parts));

export const swatch = (colour, shape = "dot") =>
  h(`span.swatch.${shape}`, { style: { color: colour } });

/** Rows of [name, colour, shape]. */
export const legend = (rows) =>
  h(
    "ul.legend",
    rows.filter(Boolean).map(([name, ...look]) => h("li", swatch(...look), name)),
  );

/** The numbered disc that ties a row to its mark on a map. */
export const pin = (text, colour) =>
  h("span.pin", { style: { background: colour }, "aria-hidden": "true" }, text);
