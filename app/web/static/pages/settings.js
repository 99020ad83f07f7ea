// The few settings that a manager needs: the fleet's time zone, speed caps and inferred limits.

import { h } from "../lib/dom.js";
import { redraw } from "../lib/links.js";
import { may, session } from "../lib/session.js";
import { units } from "../lib/units.js";
import { capChange, capInput, changeSettings, CLASSES, zoneField } from "../parts/settings.js";
import { card, heading } from "../ui/blocks.js";
import { field, form, select } from "../ui/controls.js";
import { finished } from "../ui/job.js";
import { announce } from "../ui/messages.js";

export default function settingsPage() {
  async function submit(values) {
    const scoring = Object.assign(
      ...Object.keys(CLASSES).map((type) => capChange(type, values[type])),
    );
    scoring.inferred_limits = values.inferred_limits === "on";
    const changing = changeSettings({ timezone: values.fleet_zone.trim() || null, scoring });
    await finished(changing, "The new settings could not be applied");
    announce("good", "Settings saved", h("p", "Every score follows them."));
    redraw();
  }
  const caps = Object.entries(CLASSES).map(([type, name]) => field(name, capInput(type, type)));
  const fields = h(
    "fieldset",
    { disabled: !may("admin") },
    card("Time", {}, h(".fields", zoneField(session.settings.timezone))),
    card(
      `Speed caps, in ${units.speed}`,
      { note: "A cap holds on and off known roads. Changing it scores all past trips again." },
      h(".fields", caps),
    ),
    card(
      "Roads with no mapped limit",
      {
        note: "An inferred limit is the highest that the road could have, by the law and its surroundings. It can show that someone sped, but never clears them.",
      },
      h(
        ".fields",
        field(
          "Inferred limits",
          select(
            { name: "inferred_limits" },
            { on: "Use them", off: "Do not use them" },
            session.settings.scoring.inferred_limits ? "on" : "off",
          ),
        ),
      ),
    ),
  );
  return h(
    ".rows.narrow",
    heading("Settings", {
      below: `Of the fleet ${session.fleetName}.${may("admin") ? "" : " Only an admin key can change them."}`,
    }),
    form(submit, fields, may("admin") && h(".actions", h("button.primary", "Save"))),
  );
}
