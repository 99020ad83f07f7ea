// How a file's rows were read, in a preview or an import.

import { h } from "../../lib/dom.js";
import { count, number, words } from "../../lib/format.js";
import { card, facts } from "../../ui/blocks.js";
import { table } from "../../ui/table.js";
import { SPEED_UNITS } from "./reading-options.js";

const SOURCES_SHOWN = 5;

export const fixesStat = ({ rows, accepted, duplicates }) => [
  "New fixes",
  number(accepted),
  `of ${count(rows, "row")}${duplicates ? `; ${number(duplicates)} repeated` : ""}`,
];

export function rejectedRows({ rejected, rejected_examples, rejected_url }) {
  if (!rejected_url) return null;
  const columns = [
    { name: "Reason", cell: ({ reason }) => words(reason) },
    {
      name: "The first",
      cell: ({ row, detail, text }) => [
        `Row ${number(row)}: ${detail}`,
        h("small", h("code", text?.slice(0, 160))),
      ],
    },
    { name: "Rows", look: "number", cell: ({ reason }) => number(rejected[reason]) },
  ];
  const actions = h("a.button", { href: rejected_url }, "Download them");
  return card(
    "Rows left out",
    { note: "The others are not affected.", actions },
    table(columns, rejected_examples),
  );
}

export const sourceFacts = ({ sources }) => sources.slice(0, SOURCES_SHOWN).map(oneSource);

const oneSource = ({ source, format, columns, timezone, speed_unit, notes }) =>
  facts(
    ["File", `${source} (${format})`],
    Object.keys(columns).length > 0 && [
      "Columns",
      Object.entries(columns)
        .map(([ours, theirs]) => (ours === theirs ? ours : `${theirs} as ${ours}`))
        .join(", "),
    ],
    timezone && ["Times are in", timezone],
    speed_unit && ["Speeds are in", SPEED_UNITS[speed_unit] ?? speed_unit],
    notes.length > 0 && ["Notes", notes.join(" ")],
  );
