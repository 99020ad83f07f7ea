// Tables. A column is { name, cell(row), look }, where `look` may hold classes of css/blocks.css.
// Columns that look "extra" are left out on a phone.

import { get, MOST_ITEMS, nextPage } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { here, remember } from "../lib/links.js";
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

// The address holds the page of each list, as `<its name>_page`.
const PAGE = "_page";
const pageIndex = (name) => Math.max(parseInt(here().query[name + PAGE]) - 1 || 0, 0);

export const withoutPages = (query) =>
  Object.fromEntries(Object.entries(query).filter(([name]) => !name.endsWith(PAGE)));

/** For when the user changes what the list is of. */
export const toFirstPage = (name) => remember({ [name + PAGE]: null });

/** A list's reply, with the items of every page up to the one in the address. */
export const readPages = (name, path, query) =>
  get(path, { ...query, limit: Math.min(query.limit * (pageIndex(name) + 1), MOST_ITEMS) });

/** `query.limit` rows of a list at a time. `whenEmpty()` stands in if it has none. */
export const pagedTable = (name, path, query, columns, whenEmpty = () => null) =>
  later(async () => {
    const list = await readPages(name, path, query);
    const draw = (rows) => table(columns, rows);
    return list.items.length ? pager(name, list, query.limit, draw) : whenEmpty();
  });

/** Shows `draw(items)` for `size` items at a time. `list` has `items`, and may have a `next`. */
export function pager(name, list, size, draw) {
  const rows = slot();
  const position = h("span.muted", { "aria-live": "polite" });
  const previous = button("Previous", () => turnTo(shown - 1));
  const next = button("Next", () => turnTo(shown + 1));
  let shown = 0;
  function turnTo(index) {
    rows.load(async (isLatest) => {
      const lacking = list.next && list.items.length < (index + 1) * size;
      const more = lacking && (await nextPage(list));
      if (!isLatest()) return null;
      if (more) list = { items: [...list.items, ...more.items], next: more.next };
      shown = Math.max(Math.min(index, Math.ceil(list.items.length / size) - 1), 0);
      const [before, items] = [shown * size, list.items.slice(shown * size, (shown + 1) * size)];
      previous.disabled = shown === 0;
      next.disabled = !list.next && before + size >= list.items.length;
      position.textContent = `${before + 1}–${before + items.length}`;
      if (shown !== pageIndex(name)) remember({ [name + PAGE]: shown ? shown + 1 : null });
      return draw(items);
    });
  }
  turnTo(pageIndex(name));
  return [rows, (list.next || list.items.length > size) && h(".pager", position, previous, next)];
}
