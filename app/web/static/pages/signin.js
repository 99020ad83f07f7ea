// Asks for a name and password, or a key.

import { h } from "../lib/dom.js";
import { redraw } from "../lib/links.js";
import { session, signIn, signInByName } from "../lib/session.js";
import { button, field, form } from "../ui/controls.js";

const input = (name, type, autocomplete) =>
  h("input", { name, type, autocomplete, required: true });

/** `why` is a notice of what brought the user here, if anything did. */
export default function signInPage(why) {
  document.title = "Sign in · odograph";
  const name = input("name", "text", "username");
  requestAnimationFrame(() => name.focus());
  const fleet = field("Fleet", h("input", { name: "fleet", type: "text" }));
  fleet.hidden = true;
  async function byName(values) {
    await signInByName(values.name, values.password, values.fleet.trim() || null).catch((error) => {
      if (error.code === "fleet_needed") fleet.hidden = false;
      throw error;
    });
    redraw();
  }
  return h(
    ".card.signin",
    h("img", { src: "/static/logo.svg", alt: "" }),
    h("h1", "Sign in to odograph"),
    h("p.muted", "Scorecards, routes and destinations from your fleet's GPS."),
    why,
    session.scopes && button(`Stay in the fleet ${session.fleetName}`, redraw),
    form(
      byName,
      field("Name", name),
      field(
        "Password",
        input("password", "password", "current-password"),
        "Forgotten? An admin can send you a new link.",
      ),
      fleet,
      h("button.primary", "Sign in"),
    ),
    form(
      ({ key }) => signIn(key.trim()).then(redraw),
      field("API key", input("key", "password", "off"), [
        h("code", "odograph serve"),
        " prints one as it starts.",
      ]),
      h("button", "Sign in with the key"),
    ),
  );
}
