// Talks with drivers, and whether they helped. `?id=` is one driver's.

import { send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { calendarDay, moment, number, words } from "../lib/format.js";
import { may } from "../lib/session.js";
import { recordTalk } from "../parts/coaching/actions.js";
import { coachingHeading, fromTo, netPoints } from "../parts/coaching/frame.js";
import { driverHeading, driverLink } from "../parts/drivers.js";
import { eventLink } from "../parts/events.js";
import { actionsColumn, done } from "../parts/manage.js";
import { teamPicker } from "../parts/team-picker.js";
import { badge, card, empty } from "../ui/blocks.js";
import { ask, button } from "../ui/controls.js";
import { pagedTable } from "../ui/table.js";

const VERDICTS = {
  improved: ["Improved", "good"],
  worsened: ["Worsened", "alert"],
  unclear: ["No clear change"],
};
const NOTE =
  "Low scores tend to rise by themselves, and the whole fleet drifts. The net change is what is left after both, with its 90% interval. It covers up to four weeks each side of the talk.";

export default async function talksPage({ id, team }) {
  const columns = [
    {
      name: "Talk",
      look: "event",
      cell: (talk) => [
        h("strong", talk.subject),
        h(
          "small",
          !id && [driverLink(talk.driver_id), ", "],
          `${calendarDay(talk.date)}, by ${talk.created_by}`,
        ),
        h("span.lines", talk.note),
        talk.events.map((event) =>
          h(
            "small",
            h("a", { href: eventLink(event) }, `${words(event.kind)}, ${moment(event.start)}`),
          ),
        ),
      ],
    },
    {
      name: "Score since",
      look: "when",
      cell: ({ change }) =>
        change.reason
          ? h("small", change.reason)
          : [
              badge(...VERDICTS[change.verdict]),
              h("small", `${fromTo(change)}; ${number(change.expected)} was to be expected`),
            ],
    },
    {
      name: "Net change",
      look: "number",
      cell: ({ change }) => !change.reason && netPoints(change),
    },
    may("review") && actionsColumn((talk) => ({ Delete: () => remove(talk) })),
  ];
  const none = () =>
    empty("No talks yet", "Record one from the inbox, or on a driver's Talks page.");
  const list = card(
    "Talks, and the change since",
    { note: NOTE },
    pagedTable("talks", "/v1/talks", { driver_id: id, team, limit: 10 }, columns, none),
  );
  if (!id) return h(".rows.narrow", coachingHeading({ actions: await teamPicker() }), list);
  const actions = may("review") && button("Record a talk", () => recordTalk(id), "primary");
  return [driverHeading(id, { actions }), list];
}

const remove = ({ id }) =>
  ask(
    "Delete this talk?",
    "Delete",
    () => send("DELETE", `/v1/talks/${id}`).then(done("Talk deleted")),
    h("p", "Its note is lost, and its events return to the inbox."),
  );
