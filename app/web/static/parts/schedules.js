// When the weekly report is sent, and to whom.

import { get, MOST_ITEMS, send, url } from "../lib/api.js";
import { zone } from "../lib/calendar.js";
import { h } from "../lib/dom.js";
import { count, moment } from "../lib/format.js";
import { badge, card } from "../ui/blocks.js";
import { ask, button, field, select } from "../ui/controls.js";
import { finished } from "../ui/job.js";
import { later } from "../ui/loading.js";
import { table } from "../ui/table.js";
import { actionsColumn, done, teamField } from "./manage.js";
import { WEEKDAYS } from "./settings.js";

const PATH = "/v1/report-schedules";
const NOTE =
  "The report of the week before goes by e-mail, and to each webhook that takes report.weekly.";
const clockOf = (hour) => `${String(hour).padStart(2, "0")}:00`;

export const schedulesCard = (report) =>
  h(
    ".advice",
    later(async () => {
      const { items, can_email } = await get(PATH, { limit: MOST_ITEMS });
      const actions = button("Add a schedule", () => add(report.team, can_email));
      return card(
        "Sending",
        { note: NOTE, actions },
        items.length > 0 && table(columns(report), items),
      );
    }),
  );

const columns = ({ week }) => [
  {
    name: "Report",
    look: "text",
    cell: (one) => [
      one.team ?? "Whole fleet",
      h("small", `${WEEKDAYS[one.weekday]}s at ${clockOf(one.hour)}`),
    ],
  },
  { name: "To", look: "text", cell: (one) => one.emails.join(", ") || "Webhooks only" },
  {
    name: "Last sent",
    cell: ({ last_at, last_error }) =>
      last_error ? [badge("Failed", "alert"), h("small", last_error)] : moment(last_at),
  },
  actionsColumn((one) => ({ "Send now": () => sendNow(one, week), Delete: () => remove(one) })),
];

function add(team, can_email) {
  function submit({ team, weekday, hour, emails = "" }) {
    const wanted = {
      team: team || null,
      weekday,
      hour: +hour,
      emails: emails.match(/[^\s,;]+/g) ?? [],
    };
    return send("POST", PATH, wanted).then(done("Schedule added"));
  }
  const hours = new Map(Array.from({ length: 24 }, (_, hour) => [hour, clockOf(hour)]));
  ask(
    "Send the report each week",
    "Add",
    submit,
    teamField(team, "Empty: the whole fleet."),
    h(
      ".fields",
      field("Day", select({ name: "weekday" }, WEEKDAYS)),
      field("Time", select({ name: "hour" }, hours, "7"), zone()),
    ),
    field(
      "E-mail addresses",
      h("input", { name: "emails", type: "email", multiple: true, disabled: !can_email }),
      can_email ? "With commas between them." : "Whoever runs the service has set no SMTP server.",
    ),
  );
}

const sendNow = ({ id }, week) =>
  ask(
    "Send this week's report now?",
    "Send",
    async () => {
      const job = send("POST", url(`${PATH}/${id}/send`, { week }));
      const { emails } = await finished(job, "The report could not be sent");
      done("Report sent", `To ${count(emails, "address", "addresses")}, and to any webhook.`)();
    },
    h("p", "It is of the week that this page shows."),
  );

const remove = ({ id }) =>
  ask("Delete this schedule?", "Delete", () =>
    send("DELETE", `${PATH}/${id}`).then(done("Schedule deleted")),
  );
