// The fields of each command that the operator may fill in. One that is left empty is not sent.

import { COMPLETED, SETTABLE, VERBS_FOR_EACH } from "../statuses.js";
import { ApiError } from "./api.js";
import { h } from "./dom.js";
import { zone } from "./zone.js";

/**
 * @typedef {object} Option
 * @property {string} key
 * @property {string} label
 * @property {(typed: string) => unknown} parse
 * @property {(typed: string) => object} [implies] Other fields that go with it.
 * @property {boolean} [isTime] Its label names the reader's zone.
 * @property {() => HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} control
 */

/** @param {string} label @param {Child} control */
export const field = (label, control) => h("label", { class: "field" }, h("span", {}, label), control);

/** @param {string} text */
const words = (text) => text.split(/[\s,]+/).filter(Boolean);

/** @param {string[]} entries @param {number} [missing] */
function pairs(entries, missing) {
  return Object.fromEntries(
    entries.map((entry) => {
      const [, name, value = missing] = entry.match(/^([^=]*)(?:=(.*))?$/s) ?? [];
      if (value === undefined) throw new ApiError(400, `${entry} needs a value: write NAME=VALUE`);
      return [name.trim(), value];
    }),
  );
}

/** @type {(key: string, label: string, placeholder?: string, parse?: Option["parse"]) => Option} */
const text = (key, label, placeholder, parse = (typed) => typed.trim()) => ({
  key,
  label,
  parse,
  control: () => h("input", { placeholder, autocomplete: "off" }),
});

/** @type {(key: string, label: string, choices: (string | string[])[], parse?: Option["parse"]) => Option} */
const choice = (key, label, choices, parse = (chosen) => chosen) => ({
  key,
  label,
  parse,
  control: () => h("select", {}, choices.map((each) => [each, each].flat()).map(([value, shown]) => h("option", { value }, shown))),
});

const FOR_EACH = VERBS_FOR_EACH.flatMap((verb) => (verb === "set-status" ? SETTABLE.map((status) => `${verb} ${status}`) : verb));
const OWN = ["", "as defined"];
const DATE = text("date", "Business date", "2030-12-31");
/** @type {Option} */
const PARAMS = {
  key: "params",
  label: "Parameters, one a line",
  parse: (typed) => pairs(typed.split("\n").filter((line) => line.trim())),
  control: () => h("textarea", { rows: 1, placeholder: "NAME=VALUE" }),
};
/** @type {Partial<Record<string, Option[]>>} */
const OPTIONS = {
  start: [
    { ...text("at", "Book for", "14:30 or 2030-12-31 14:30"), isTime: true, implies: () => ({ at_zone: zone() }) },
    DATE,
    text("window", "Window", "name or =expression"),
    text("zone", "Zone of the window", "Europe/London"),
    text("min_open", "Window open for at least", "30m"),
    choice("overdue", "If overdue", [OWN, "reschedule", "overdue", "cancel", "hold"]),
    text("queue", "Queue"),
    text("priority", "Priority"),
    choice("hold", "Hold the run", [OWN, ["true", "yes"], ["false", "no"]], JSON.parse),
    text("resources", "Resources", "NAME, NAME=2", (typed) => pairs(words(typed), 1)),
    text("parent", "Parent job"),
    PARAMS,
  ],
  "force-start": [DATE, PARAMS],
  rerun: [
    { ...DATE, control: () => h("input", { placeholder: "the latest run's, or 2030-12-31", autocomplete: "off" }) },
    choice("failed_items", "Of a list, repeat", [["", "every item"], ["true", "only the failed items"]], JSON.parse),
  ],
  each: [{ ...choice("verb", "Action", FOR_EACH, (chosen) => chosen.split(" ")[0]), implies: (chosen) => ({ status: chosen.split(" ")[1] }) }],
  order: [PARAMS, text("order", "Order id", "a new one"), DATE, text("step", "Begin at step", "the first"), text("priority", "Priority")],
  "cancel-order": [choice("kill", "A running step", [["", "ends by itself"], ["true", "is killed"]], JSON.parse)],
  "set-status": [choice("status", "New status", SETTABLE)],
  complete: [choice("status", "Result", COMPLETED)],
  "off-hold": [choice("no_start", "If it is due", [["", "start it"], ["true", "do not start it"]], JSON.parse)],
  set: [{ key: "value", label: "Value", parse: (typed) => typed, control: () => h("input", { required: true, autocomplete: "off" }) }],
  "post-notice": [text("board", "Board"), text("notice", "Notice id", "usually a business date, such as 2027-01-31")],
  "resume-order": [text("step", "Go on from step", "where it is now")],
  resume: [
    text("skip", "Skip what came due for these jobs", "patterns, such as report_*", words),
    text("confirm", "Code, after a restore", "the first attempt shows it"),
  ],
};

/** @param {Fields} command */
export function optionsOf(command) {
  const options = (OPTIONS[command.command] ?? []).map((option) => ({ ...option, input: option.control() }));
  for (const { key, input } of options) if (typeof command[key] === "string") input.value = command[key];
  const fields = options.length > 0 && h("div", { class: "fields" }, options.map(({ label, isTime, input }) => field(isTime ? `${label} (${zone()})` : label, input)));
  const given = () => options.filter(({ input }) => input.required || input.value.trim());
  return {
    element: ["start", "force-start"].includes(command.command)
      ? h("details", {}, h("summary", {}, "Overrides for this run"), fields)
      : fields,
    read: () => Object.assign({}, command, ...given().map(({ key, parse, implies, input }) => ({ [key]: parse(input.value), ...implies?.(input.value) }))),
  };
}
