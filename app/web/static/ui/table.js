// Tables. A column is { name, cell(row), look }, where `look` may hold classes of css/blocks.css.
// Columns that look "extra" are left out on a phone.

import { get, nextPage } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { button } from "./controls.js";
import { later, slot } from "./loading.js";

export function table(columns, rows) {
  const shown = columns.filter(Boolean);
  const head = shown.map(({ name, look }) => h("th", { scope: "col", class: look }, name));
  const body = rows.map((row) =>
    h(
      "tr",
      shown.map(({ cell, look }) => h("td", { class: look }, cell(row))),
    ),
  );
  return h(".scroller", h("table", h("thead", h("tr", head)), h("tbody", body)));
}

/** One page of a list at a time. `whenEmpty()` stands in for a list with nothing in it. */
export const pagedTable = (path, query, columns, whenEmpty) =>
  later(async () => pagedTableFrom(await get(path, query), columns, whenEmpty));

/** The same, for a list whose first page has been read. */
export function pagedTableFrom(first, columns, whenEmpty) {
  if (!first.items.length) return whenEmpty();
  const seen = [first];
  const rows = slot();
  const position = h("span.muted", { "aria-live": "polite" });
  const previous = button("Previous", () => turnTo(shown - 1));
  const next = button("Next", () => turnTo(shown + 1));
  let shown = 0;
  function turnTo(index) {
    rows.load(async (isLatest) => {
      const page = (seen[index] ??= await nextPage(seen[index - 1]));
      if (!isLatest()) return null;
      const before = index * first.items.length;
      shown = index;
      previous.disabled = index === 0;
      next.disabled = !page.next;
      position.textContent = `${before + 1}–${before + page.items.length}`;
      return table(columns, page.items);
    });
  }
  turnTo(0);
  return [rows, first.next && h(".pager", position, previous, next)];
}
