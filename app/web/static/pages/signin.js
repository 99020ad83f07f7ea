// Asks for a key.

import { h } from "../lib/dom.js";
import { redraw } from "../lib/links.js";
import { session, signIn } from "../lib/session.js";
import { button, field, form } from "../ui/controls.js";

/** `why` is a notice of what brought the user here, if anything did. */
export default function signInPage(why) {
  document.title = "Sign in · odograph";
  const input = h("input", {
    name: "key",
    type: "password",
    required: true,
    autocomplete: "current-password",
  });
  requestAnimationFrame(() => input.focus());
  return h(
    ".card.signin",
    h("img", { src: "/static/logo.svg", alt: "" }),
    h("h1", "Sign in to odograph"),
    h("p.muted", "Scorecards, routes and destinations from your fleet's GPS."),
    why,
    session.scopes && button(`Stay in the fleet ${session.fleetName}`, redraw),
    form(
      ({ key }) => signIn(key.trim()).then(redraw),
      field("API key", input),
      h("button.primary", "Sign in"),
    ),
    h(
      "small",
      h("code", "odograph serve"),
      " prints a key as it starts. Whoever runs the service can make you another.",
    ),
  );
}
