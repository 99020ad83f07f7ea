// What an upload did.

import { get } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { count, distance, number } from "../../lib/format.js";
import { link } from "../../lib/links.js";
import { may } from "../../lib/session.js";
import { card, notice, stats } from "../../ui/blocks.js";
import { later } from "../../ui/loading.js";
import { missingRoads } from "../roads.js";
import { warningsNotice, warningsOf } from "./notes.js";
import { fixesStat, rejectedRows, sourceFacts } from "./rows.js";
import { mergeOffers } from "./same-vehicles.js";

const REMEDIES = {
  limits:
    "No speed limit is mapped there, so speeding counts only against an inferred limit or a speed cap.",
  slices:
    "Behaviour labels need a trip that is not very short, with fixes close in time. A trip's page says what it lacks.",
};

export const uploadResult = (result) => [
  verdict(result),
  warningsNotice(
    "Check this",
    warningsOf(result),
    h(
      "p",
      may("admin")
        ? "To read this file another way, delete it here and send it again."
        : "To read this file another way, have someone with an admin key delete it, and send it again.",
    ),
  ),
  result.same_vehicles?.length > 0 && later(() => mergeOffers(result.same_vehicles)),
  stats(
    fixesStat(result),
    ["Trips", number(result.trajectories), `${number(result.new_trajectories)} new`],
    ["Distance", distance(result.distance_m)],
    ["Slices labelled", number(result.slices)],
  ),
  result.missing.length > 0 && later(() => stillMissing(result)),
  rejectedRows(result),
  card("How it was read", {}, sourceFacts(result)),
];

function verdict({ accepted, trajectories, notes }) {
  const say = (tone, title, text) =>
    notice(
      tone,
      title,
      h("p", text),
      trajectories > 0 && h("a.button.primary", { href: link("fleet") }, "See the fleet"),
    );
  if (!accepted && notes.length)
    return say(
      "caution",
      "Nothing was added",
      "The fleet already has a fix for each of these instants, and a stored fix is never replaced.",
    );
  if (!accepted)
    return say("plain", "Nothing new", "This file added no fix to those that the fleet has.");
  return trajectories
    ? say("good", "Imported", "Its trips are labelled and scored.")
    : say(
        "caution",
        "Imported, but it holds no trip",
        "No vehicle moved far enough, or its fixes are over half an hour apart. So there is nothing to score.",
      );
}

/** What the upload lacked, leaving out roads if they have been added since. */
async function stillMissing({ upload_id, missing }) {
  const { items, next } = await get("/v1/trajectories", { upload_id, limit: 1000 });
  const roads = missing.find(({ what }) => what === "roads");
  return [
    roads &&
      (next || items.some((trip) => !trip.matched_share)) &&
      missingRoads(`${count(roads.trajectories, "trip")} had no roads to match`),
    missing
      .filter((one) => one !== roads && one.trajectories)
      .map(({ what, trajectories, remedy }) =>
        notice(
          "plain",
          `${count(trajectories, "trip")} had no ${what}`,
          h("p", REMEDIES[what] ?? remedy),
        ),
      ),
  ];
}
