// Who is signed in, and what holds for all their pages.

import { get, Problem, send } from "./api.js";

export const session = { scopes: null, settings: null, configuration: null };

export const may = (scope) => session.scopes.includes("admin") || session.scopes.includes(scope);

/** Takes up the session in the cookie, if any. Until that succeeds, `configuration` stays null. */
export async function resume() {
  const configuration = await get("/pages.json");
  try {
    if (configuration.has_session) await enter(await get("/v1/session"));
  } catch (error) {
    if (error.status !== 401) throw error;
  }
  session.configuration = configuration;
}

export async function signIn(key) {
  if (!/^[ -~]+$/.test(key)) throw new Problem({ detail: "That is not a key. Paste it again." });
  await enter(await send("POST", "/v1/session", null, { Authorization: `Bearer ${key}` }));
}

export async function signOut() {
  await send("DELETE", "/v1/session");
  session.scopes = null;
}

export async function refreshSettings() {
  session.settings = await send("GET", "/v1/settings");
}

async function enter({ scopes }) {
  await refreshSettings();
  session.scopes = scopes;
}
