// Who is signed in, and what holds for all their pages.

import { get, Problem, send, sendWithKey, sendWithoutSession } from "./api.js";
import { tab } from "./tab.js";

const NOT_A_KEY = "That is not a key. Copy it again.";
const REFUSED = {
  401: "This key is not known, or has been revoked. Check that you copied all of it.",
  403: "This key can only send fixes. The pages need one with the scope read or admin.",
};

/** Once signed in, it also has `name`, `team`, `driverId`, and whether it is `limited` to one. */
export const session = { scopes: null, fleetName: null, settings: null, configuration: null };

export const may = (scope) => session.scopes.includes("admin") || session.scopes.includes(scope);

/** Takes up this tab's session, if any. Until that succeeds, `configuration` stays null. */
export async function resume() {
  const configuration = await get("/pages.json");
  try {
    if (configuration.has_session) enter(await get("/v1/session"));
  } catch (error) {
    if (error.status !== 401) throw error;
  }
  session.configuration = configuration;
}

export async function signIn(key) {
  if (!/^[ -~]+$/.test(key)) throw new Problem({ detail: NOT_A_KEY });
  const opened = await sendWithKey("/v1/session", key).catch((error) => {
    throw error.status in REFUSED ? new Problem({ detail: REFUSED[error.status] }) : error;
  });
  await takeUp(opened);
}

export const signInByName = (name, password, fleet) =>
  sendWithoutSession("/auth/sign-in", { name, password, fleet }).then(takeUp);

/** Sets an invited person's password, and takes the used link out of the address. */
export async function join(token, password) {
  const opened = await sendWithoutSession("/auth/join", { token, password });
  history.replaceState(null, "", location.pathname);
  await takeUp(opened);
}

async function takeUp(opened) {
  const same = String(opened.fleet_id) === tab.fleetId && opened.name === session.name;
  const switched = session.settings && !same;
  enter(opened);
  // Nothing that was begun or loaded in another fleet, or by another person, may stay.
  if (switched) await new Promise(() => location.reload());
}

export async function signOut() {
  await send("DELETE", "/v1/session");
  session.scopes = tab.fleetId = null;
}

export async function refreshSettings() {
  session.settings = await get("/v1/settings");
}

function enter({ scopes, fleet_id, fleet_name, name, team, driver_id }) {
  tab.fleetId = fleet_id;
  const limit = { team, driverId: driver_id, limited: Boolean(team ?? driver_id) };
  Object.assign(session, { scopes, fleetName: fleet_name, name }, limit);
}
