// The service's remarks on a file, with its parameters named as the page's fields are.

import { h } from "../../lib/dom.js";
import { count } from "../../lib/format.js";
import { notice } from "../../ui/blocks.js";
import { fieldName, SPEED_UNITS } from "./reading-options.js";

const NOTES_SHOWN = 8;
const HARMLESS = /^Columns not used/;
const FIRST_DELETE = / In the service, delete this upload[^.]*\./;

export const inPageWords = (text) =>
  text
    .replace(/ Pass `columns`.*/, "")
    .replace(FIRST_DELETE, "")
    .replace(/(`speed_unit` to )(\w+)/, (_, lead, unit) => lead + (SPEED_UNITS[unit] ?? unit))
    .replace(/\b(Pass or map|Pass|Map)(?= `)/g, "Set")
    .replace(/\b(pass|map)(?= `)/g, "set")
    .replace(/`([^`]*)`/g, (_, name) => (fieldName(name) ? `“${fieldName(name)}”` : name));

export const isHarmless = (note) => HARMLESS.test(note);

/** What a preview or a result says of the file as a whole, and then of its sources. */
export const warningsOf = ({ notes, sources }) =>
  [...new Set([...notes, ...sources.flatMap((source) => source.notes)])]
    .filter((note) => !isHarmless(note))
    .map(inPageWords);

/** `remedy` says where on this page they can be acted on. */
export const warningsNotice = (title, warnings, remedy) =>
  warnings.length > 0 &&
  notice(
    "caution",
    title,
    warnings.slice(0, NOTES_SHOWN).map((warning) => h("p", warning)),
    warnings.length > NOTES_SHOWN &&
      h("p", `And ${count(warnings.length - NOTES_SHOWN, "more note")}.`),
    remedy,
  );
