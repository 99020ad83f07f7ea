// Idling, night driving, long stints and use outside working hours. `?id=` is one driver's.

import { h } from "../lib/dom.js";
import { count, duration, moment, position } from "../lib/format.js";
import { chosen, link, redraw } from "../lib/links.js";
import { driverHeading } from "../parts/drivers.js";
import { HOURS, hoursText, ruleOf } from "../parts/hours.js";
import { teamPicker } from "../parts/team-picker.js";
import { card, empty, emptyCard, heading, stats } from "../ui/blocks.js";
import { addressToggle } from "../ui/controls.js";
import { period, periodPicker } from "../ui/period.js";
import { pagedTable, pager, readPages, table, toFirstPage } from "../ui/table.js";

const ROWS = 12;
const BESIDE = "Hours are no part of the score: the roster decides them more than the driver does.";

export default async function hoursPage({ id, team }) {
  const kind = chosen("kind", HOURS);
  const asked = { ...period(), driver_id: id, team, limit: ROWS };
  const [list, picker] = await Promise.all([
    readPages("hours", "/v1/hours", { ...asked, order: kind }),
    !id && teamPicker(),
  ]);
  const options = { below: BESIDE, actions: [picker, periodPicker()] };
  const top = id ? driverHeading(id, options) : heading("Hours", options);
  const { total } = list;
  if (!list.items.length && !total.idling?.hours)
    return [top, emptyCard("No trips in this period")];
  const actions = addressToggle("Kind", "kind", HOURS, () => {
    ["hours", "episodes"].forEach(toFirstPage);
    redraw();
  });
  const none = () =>
    total[kind] ? empty("None in this period") : empty("Not measurable", total.no_idling_reason);
  return [
    top,
    stats(
      ["Driving", hoursText(total.driving_h)],
      ...Object.entries(HOURS).map(([one, name]) => [
        name,
        hoursText(total[one]?.hours),
        total[one] ? ruleOf(one) : "no ignition is reported",
      ]),
    ),
    card(
      "Longest episodes",
      { actions },
      pagedTable(
        "episodes",
        "/v1/hours/episodes",
        { ...asked, limit: 6, kind, order: "duration" },
        episodeColumns(id, kind),
        none,
      ),
    ),
    !id &&
      card(
        "By driver",
        { note: `${HOURS[kind]}: the most first. A dash is a tracker that reports no ignition.` },
        pager("hours", list, ROWS, (rows) => table(driverColumns(kind), rows)),
      ),
  ];
}

const theirHours = (id, kind) => h("a", { href: link("hours", { id, kind }) }, id);

const driverColumns = (shown) => [
  { name: "Driver", cell: (row) => theirHours(row.driver_id, shown) },
  { name: "Driving", look: "number", cell: (row) => hoursText(row.driving_h) },
  ...Object.entries(HOURS).map(([kind, name]) => ({
    name,
    look: kind === shown ? "number" : "number extra",
    cell: ({ [kind]: amount }) =>
      amount?.episodes
        ? [hoursText(amount.hours), h("small", count(amount.episodes, "time"))]
        : h("span.muted", hoursText(amount?.hours)),
  })),
];

const episodeColumns = (id, kind) => [
  { name: "Start", cell: (one) => moment(one.start) },
  !id && {
    name: "Driver",
    cell: (one) => (one.driver_id ? theirHours(one.driver_id, kind) : "Not known"),
  },
  { name: "Vehicle", look: id ? "text" : "text extra", cell: (one) => one.vehicle_id },
  kind === "idling" && { name: "Where", look: "extra", cell: position },
  { name: "Lasted", look: "number", cell: (one) => duration(one.duration_s) },
];
