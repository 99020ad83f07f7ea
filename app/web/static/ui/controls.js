// Buttons, fields and dialogues.

import { getFile, url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { chosen, remember } from "../lib/links.js";
import { showFailure } from "./loading.js";

export const button = (text, onclick, look = "plain") =>
  h(`button.${look}`, { type: "button", onclick }, text);

export const field = (name, input, hint) =>
  h("label.field", h("span", name), input, hint && h("small", hint));

/** `choices` maps values to their names. A Map keeps numeric values in the order given. */
export const select = (attributes, choices, selected) =>
  h(
    "select",
    attributes,
    (choices instanceof Map ? [...choices] : Object.entries(choices)).map(([value, name]) =>
      h("option", { value, selected: String(value) === selected }, name),
    ),
  );

/** For an input whose `list` is this id. */
export const suggestions = (id, values) =>
  h(
    "datalist",
    { id },
    values.map((value) => h("option", { value })),
  );

/** A row of buttons, of which one is pressed. */
export function toggle(name, choices, pressed, onChoose) {
  const buttons = Object.entries(choices).map(([value, text]) =>
    h(
      "button",
      {
        type: "button",
        "aria-pressed": String(value === pressed),
        onclick: (e) => choose(e, value),
      },
      text,
    ),
  );
  function choose(event, value) {
    for (const one of buttons) one.setAttribute("aria-pressed", one === event.currentTarget);
    onChoose(value);
  }
  return h(".toggle", { role: "group", "aria-label": name }, buttons);
}

/** A toggle whose choice is kept in the address, as `parameter`. */
export const addressToggle = (name, parameter, choices, onChoose) =>
  toggle(name, choices, chosen(parameter, choices), (value) => {
    remember({ [parameter]: value });
    onChoose(value);
  });

export async function saveFile(path) {
  const file = await getFile(path);
  const saved = URL.createObjectURL(file);
  h("a", { href: saved, download: file.name }).click();
  URL.revokeObjectURL(saved);
}

/** A link that saves a CSV file for a spreadsheet. A plain link would show a refusal as JSON. */
export function csvLink(text, path, query) {
  const href = url(path, { ...query, bom: true });
  async function onclick(event) {
    event.preventDefault();
    try {
      await saveFile(href);
    } catch (error) {
      showFailure(error, null, "The file could not be saved");
    }
  }
  return h("a.button", { href, onclick }, text);
}

/** A form that is disabled while `submit(values)` runs, and shows why that failed. */
export function form(submit, ...body) {
  const [fields, outcome] = [h("fieldset", body), h(".outcome")];
  async function onsubmit(event) {
    event.preventDefault();
    const values = Object.fromEntries(new FormData(event.target, event.submitter));
    const focused = document.activeElement;
    fields.disabled = true;
    fill(outcome);
    try {
      await submit(values);
    } catch (error) {
      showFailure(error, outcome);
    }
    fields.disabled = false;
    if (document.activeElement === document.body) focused.focus();
  }
  return h("form", { onsubmit }, fields, outcome);
}

/** Asks, and closes once `submit(values)` has succeeded. */
export function ask(title, verb, submit, ...body) {
  const actions = h(
    ".actions",
    h("button.primary", verb),
    button("Cancel", () => dialog.close()),
  );
  const asking = form((values) => submit(values).then(() => dialog.close()), body, actions);
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    h("h2", title),
    asking,
  );
  document.querySelector("main").append(dialog);
  dialog.showModal();
}

export function filePicker(text, look, take) {
  function onchange() {
    take([...input.files]);
    input.value = ""; // or the same file could not be chosen twice
  }
  const input = h("input", { type: "file", hidden: true, onchange });
  return [button(text, () => input.click(), look), input];
}
