// Where an invitation's link leads: the person sets their password.

import { Problem } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { redraw } from "../lib/links.js";
import { join, session } from "../lib/session.js";
import { notice } from "../ui/blocks.js";
import { field, form } from "../ui/controls.js";

export default function joinPage({ token, name }) {
  document.title = "Welcome · odograph";
  const password = (fieldName) =>
    h("input", {
      name: fieldName,
      type: "password",
      required: true,
      minlength: 10,
      maxlength: 256,
      autocomplete: "new-password",
    });
  async function submit(values) {
    if (values.password !== values.again)
      throw new Problem({ detail: "The two passwords differ." });
    await join(token, values.password);
    redraw();
  }
  return h(
    ".card.signin",
    h("img", { src: "/static/logo.svg", alt: "" }),
    h("h1", "Welcome to odograph"),
    h("p.muted", "Choose a password. You will sign in with it and this name."),
    session.scopes &&
      notice(
        "caution",
        `This would sign “${session.name}” out`,
        h("p", "To try the link for someone else, open it in a private window."),
      ),
    form(
      submit,
      field("Name", h("input", { value: name, readonly: true, autocomplete: "username" })),
      field("Password", password("password"), "Ten characters or more."),
      field("The same again", password("again")),
      h("button.primary", "Set the password"),
    ),
    h("small", "Done this before? ", h("a", { href: "#/" }, "Sign in")),
  );
}
