// How a file's rows were read, in a preview or an import.

import { h } from "../../lib/dom.js";
import { count, number, words } from "../../lib/format.js";
import { card, facts } from "../../ui/blocks.js";
import { csvLink } from "../../ui/controls.js";
import { table } from "../../ui/table.js";
import { isHarmless } from "./notes.js";
import { SPEED_UNITS } from "./reading-options.js";

const GROUPS_SHOWN = 5;
const NAMES_SHOWN = 3;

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
      name: "First such row",
      cell: ({ row, detail, text }) => [
        `Row ${number(row)}: ${detail}`,
        h("small", h("code", text?.slice(0, 160))),
      ],
    },
    { name: "Rows", look: "number", cell: ({ reason }) => number(rejected[reason]) },
  ];
  const actions = csvLink("Download them", rejected_url);
  return card(
    "Rows left out",
    { note: "The others are not affected.", actions },
    table(columns, rejected_examples),
  );
}

/** Files and sheets that were read alike are described together. */
export function sourceFacts({ sources }) {
  const alike = Map.groupBy(sources, (source) => JSON.stringify(howRead(source)));
  const groups = [...alike.values()];
  return [
    groups
      .slice(0, GROUPS_SHOWN)
      .map((group) => facts(["Read from", sourceNames(group)], ...howRead(group[0]))),
    groups.length > GROUPS_SHOWN &&
      h("small", `And ${count(groups.length - GROUPS_SHOWN, "other layout")}.`),
  ];
}

function sourceNames(sources) {
  const named = sources
    .slice(0, NAMES_SHOWN)
    .map(({ source }) => source)
    .join(", ");
  return sources.length > NAMES_SHOWN
    ? `${named} and ${number(sources.length - NAMES_SHOWN)} more`
    : named;
}

const howRead = ({ format, columns, timezone, speed_unit, notes }) => [
  ["Format", format],
  Object.keys(columns).length > 0 && [
    "Columns",
    Object.entries(columns)
      .map(([ours, theirs]) => (ours === theirs ? ours : `${theirs} as ${ours}`))
      .join(", "),
  ],
  timezone && ["Times are in", timezone],
  speed_unit && ["Speeds are in", SPEED_UNITS[speed_unit] ?? speed_unit],
  notes.some(isHarmless) && ["Notes", notes.filter(isHarmless).join(" ")],
];
