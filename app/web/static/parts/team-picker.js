// Narrowing a page to the team in its address.

import { getAll } from "../lib/api.js";
import { go, here, link } from "../lib/links.js";
import { session } from "../lib/session.js";
import { select } from "../ui/controls.js";
import { withoutPages } from "../ui/table.js";

/** Null if there is nothing to choose. */
export async function teamPicker() {
  const teams = session.limited ? [] : await getAll("/v1/teams");
  if (!teams.length) return null;
  const { page, query } = here();
  const onchange = ({ target }) => go(link(page, { ...withoutPages(query), team: target.value }));
  const choices = new Map([["", "Whole fleet"], ...teams.map(({ name }) => [name, name])]);
  return select({ "aria-label": "Team", onchange }, choices, query.team ?? "");
}
