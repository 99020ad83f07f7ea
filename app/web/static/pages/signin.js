// Asks for a key.

import { h } from "../lib/dom.js";
import { redraw } from "../lib/links.js";
import { signIn } from "../lib/session.js";
import { field, form } from "../ui/controls.js";
import { failure } from "../ui/loading.js";

/** `refusal` is why the key in a link did not work. */
export default function signInPage(refusal) {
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
    refusal && failure(refusal, null, "The key in that link did not work"),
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
