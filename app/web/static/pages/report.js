// One week of the fleet or a team, on one page.

import { get } from "../lib/api.js";
import { addDays } from "../lib/calendar.js";
import { h } from "../lib/dom.js";
import { calendarDay, count, day, distanceFromKm, moment, number, words } from "../lib/format.js";
import { link } from "../lib/links.js";
import { may } from "../lib/session.js";
import { units } from "../lib/units.js";
import { fromTo, netPoints } from "../parts/coaching/frame.js";
import { driverLink } from "../parts/drivers.js";
import { roadOrPosition } from "../parts/events.js";
import { HOURS, hoursText } from "../parts/hours.js";
import { schedulesCard } from "../parts/schedules.js";
import { teamPicker } from "../parts/team-picker.js";
import { heading, stats } from "../ui/blocks.js";
import { button } from "../ui/controls.js";
import { table } from "../ui/table.js";

const section = (title, columns, rows, none, ...more) =>
  h(
    "section",
    { "aria-label": title },
    h("h2", title),
    rows.length ? table(columns, rows) : h("p.muted", none),
    more,
  );

const rate = ({ events_per_100_km }) =>
  number(events_per_100_km && events_per_100_km * units.km, 1);

export default async function reportPage({ week, team }) {
  const [report, picker] = await Promise.all([get("/v1/report", { week, team }), teamPicker()]);
  const now = report.trend.at(-1);
  const turn = (text, days) =>
    h("a.button", { href: link("report", { team, week: addDays(report.week, days) }) }, text);
  const unlisted = report.silent_count - report.silent.length;
  const sheet = h(
    "article.card.sheet.report",
    heading(`Weekly report: ${report.team ?? report.fleet_name}`, {
      below: `${calendarDay(report.week)} to ${calendarDay(addDays(report.week, 6))}. Made ${moment(report.made_at)}.`,
      actions: [
        picker,
        turn("Earlier", -7),
        turn("Later", 7),
        button("Print", () => print(), "primary"),
      ],
    }),
    stats(
      [
        report.team ? "Team's median score" : "Median score",
        number(now.median_score),
        count(now.drivers, "driver"),
      ],
      ["Driven", distanceFromKm(now.distance_km)],
      ["Events", number(now.events), `${rate(now)} per 100 ${units.distance}`],
      ["Disputes waiting", number(report.disputes_waiting)],
    ),
    trend(report.trend),
    h(
      ".halves",
      section(
        "Who to talk to",
        TALK_TO,
        report.talk_to,
        now.median_score === null
          ? "Nobody drove enough to be ranked."
          : "Nobody who was ranked scored under 80.",
      ),
      section("Who changed", CHANGED, report.changed, "Nobody changed clearly."),
      section("Hours", HOURS_COLUMNS, report.hours),
      section("Hot spots", SPOTS, report.hot_spots, "No events."),
    ),
    h(
      "section",
      { "aria-label": "Trackers that went silent" },
      h("h2", "Trackers that went silent"),
      report.silent.length
        ? h(
            "p",
            report.silent
              .map((one) => `${one.name ?? one.vehicle_id} (last seen ${day(one.last_seen)})`)
              .join(", "),
            unlisted > 0 && `, and ${unlisted} more`,
          )
        : h(
            "p.muted",
            `None${report.team ? " of this team's" : ""} has been silent for five days.`,
          ),
    ),
    h(
      "small",
      "A change is against the four weeks before, net of the fleet's drift and of chance, with its 90% interval. Hours are no part of a score.",
    ),
  );
  return h(".rows.narrow", sheet, may("admin") && schedulesCard(report));
}

function trend(all) {
  const weeks = all.slice(
    Math.max(
      all.findIndex((week) => week.drivers),
      0,
    ),
  );
  const monday = ({ week }) =>
    new Date(week).toLocaleDateString(undefined, {
      day: "numeric",
      month: "short",
      timeZone: "UTC",
    });
  const rows = [
    ["Median score", (week) => number(week.median_score)],
    [`Events per 100 ${units.distance}`, rate],
    ["Driven", (week) => distanceFromKm(week.distance_km)],
  ];
  const columns = weeks.map((week, k) => ({
    name: monday(week),
    look: k < weeks.length - 3 ? "number extra" : "number",
    cell: ([, figure]) => figure(week),
  }));
  return section("Trend", [{ name: "Week of", cell: ([name]) => name }, ...columns], rows);
}

const TALK_TO = [
  {
    name: "Driver",
    cell: (one) => [
      driverLink(one.driver_id),
      h("small", one.last_talk ? `Last talk ${calendarDay(one.last_talk)}` : "No talk yet"),
    ],
  },
  {
    name: "About",
    cell: (one) => [
      words(one.about),
      h(
        "small",
        count(Math.round(one.points_lost), "point"),
        one.events > 0 && `, ${count(one.events, "event")}`,
      ),
    ],
  },
  { name: "Score", look: "number", cell: (one) => h("strong", number(one.score)) },
];

const CHANGED = [
  { name: "Driver", cell: (one) => driverLink(one.driver_id) },
  { name: "Score", look: "number", cell: fromTo },
  { name: "Net change", look: "number", cell: netPoints },
];

const HOURS_COLUMNS = [
  {
    name: "Kind",
    cell: ({ kind, hours, most }) => [
      HOURS[kind],
      h(
        "small",
        hours === null
          ? "No ignition is reported"
          : most.map((one) => `${one.driver_id}: ${hoursText(one.hours)}`).join(", "),
      ),
    ],
  },
  { name: "In all", look: "number", cell: (one) => hoursText(one.hours) },
];

const SPOTS = [
  { name: "Where", look: "text", cell: roadOrPosition },
  { name: "Events", look: "number", cell: (spot) => number(spot.events) },
  { name: "Drivers", look: "number", cell: (spot) => number(spot.drivers) },
];
