// The fields of each command that the operator may fill in. One that is left empty is not sent.

import { ApiError } from "./api.js";
import { h } from "./dom.js";

export const field = (label, control) => h("label", { class: "field" }, h("span", {}, label), control);

const words = (text) => text.split(/[\s,]+/).filter(Boolean);

function pairs(entries, missing) {
  return Object.fromEntries(
    entries.map((entry) => {
      const [, name, value = missing] = entry.match(/^([^=]*)(?:=(.*))?$/s);
      if (value === undefined) throw new ApiError(400, `${entry} needs a value: write NAME=VALUE`);
      return [name.trim(), value];
    }),
  );
}

const text = (key, label, placeholder, parse = (typed) => typed.trim()) => ({
  key,
  label,
  parse,
  control: () => h("input", { placeholder, autocomplete: "off" }),
});

const choice = (key, label, choices, parse = (chosen) => chosen) => ({
  key,
  label,
  parse,
  control: () => h("select", {}, choices.map((each) => [each, each].flat()).map(([value, shown]) => h("option", { value }, shown))),
});

const OWN = ["", "as defined"];
const DATE = text("date", "Business date", "2030-12-31");
const PARAMS = {
  key: "params",
  label: "Parameters, one a line",
  parse: (typed) => pairs(typed.split("\n").filter((line) => line.trim())),
  control: () => h("textarea", { rows: 1, placeholder: "NAME=VALUE" }),
};
const OPTIONS = {
  start: [
    text("at", "Book for", "14:30"),
    text("zone", "Zone", "Europe/London"),
    DATE,
    text("window", "Window", "name or =expression"),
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
  "set-status": [choice("status", "New status", ["SUCCESS", "FAILURE", "TERMINATED", "INACTIVE"])],
  complete: [choice("status", "Result", ["SUCCESS", "FAILURE", "TERMINATED"])],
  "off-hold": [choice("no_start", "If it is due", [["", "start it"], ["true", "do not start it"]], JSON.parse)],
  set: [{ key: "value", label: "Value", parse: (typed) => typed, control: () => h("input", { required: true, autocomplete: "off" }) }],
  resume: [
    text("skip", "Skip what came due for these jobs", "patterns, such as report_*", words),
    text("confirm", "Code, after a restore", "the first attempt shows it"),
  ],
};

export function optionsOf(command) {
  const options = (OPTIONS[command.command] ?? []).map((option) => ({ ...option, input: option.control() }));
  for (const { key, input } of options) if (typeof command[key] === "string") input.value = command[key];
  const fields = options.length > 0 && h("div", { class: "fields" }, options.map(({ label, input }) => field(label, input)));
  const given = () => options.filter(({ input }) => input.required || input.value.trim());
  return {
    element: options.some(({ key }) => key === "params")
      ? h("details", {}, h("summary", {}, "Overrides for this run"), fields)
      : fields,
    read: () => ({ ...command, ...Object.fromEntries(given().map(({ key, parse, input }) => [key, parse(input.value)])) }),
  };
}
