import { commandButton } from "../lib/actions.js";
import { h } from "../lib/dom.js";
import { jobLink } from "../lib/widgets.js";

const DEEPEST = 12;
const FEW = 8;
/** @type {Partial<Record<string, string[]>>} */
const ARGUMENTS = {
  raise: ["event"],
  unset: ["name"],
  resource: ["state", "unit"],
  agent: ["state", "name"],
  "resume-order": ["chain", "order"],
  "confirm-order": ["chain", "order"],
  "cancel-order": ["chain", "order"],
};

// A cure is a command line, quoted for a shell.
/** @param {string} cure @param {string} kind @returns {Fields} */
function commandOf(cure, kind) {
  /** @param {string} word */
  const unquoted = (word) => word.replace(/'([^']*)'|"([^"]*)"/g, "$1$2");
  const [, verb, ...words] = (cure.match(/(?:'[^']*'|"[^"]*"|[^\s'"])+/g) ?? []).map(unquoted);
  if (verb === "set") {
    const [, name, value] = words[0].match(/^([^=]*)=?(.*)$/s) ?? [];
    return { command: verb, name, value: kind === "global" ? "" : value }; // There, the value is a placeholder.
  }
  /** @type {Fields} */
  const command = { command: verb };
  const places = ARGUMENTS[verb] ?? ["job"];
  for (let place = 0, word = words.shift(); word !== undefined; word = words.shift()) {
    if (word.startsWith("--")) command[word.slice(2)] = words.shift() ?? true;
    else command[places[place++]] = word;
  }
  return command;
}

/** @param {Api["Reason"]} reason */
function line({ job, kind, message, cure }) {
  const place = message.indexOf(job);
  const text = place < 0 ? [jobLink(job), ": ", message] : [message.slice(0, place), jobLink(job), message.slice(place + job.length)];
  const offer = cure && (commandButton(cure.replace(/^nightrun /, ""), commandOf(cure, kind)) ?? h("code", { class: "quiet" }, cure));
  return h("div", { class: "reason" }, h("span", {}, text), offer);
}

/** @param {Api["Why"]} why */
export function reasons(why) {
  const { root } = why;
  if (!root) return h("p", { class: "empty" }, "Nothing holds it back.");
  const first = h("div", { class: "root-cause" }, h("h3", {}, "Root cause"), line(root));
  if (why.reasons.length === 1) return line(root);
  const lists = [h("ul", { class: "reasons" })];
  for (const reason of why.reasons) {
    lists.length = Math.min(lists.length, reason.depth + 1);
    const parent = lists[lists.length - 1].lastChild;
    if (parent && lists.length <= Math.min(reason.depth, DEEPEST)) lists.push(parent.appendChild(h("ul", {})));
    lists[lists.length - 1].append(h("li", {}, line(reason.cure === root.cure ? { ...reason, cure: null } : reason)));
  }
  return [first, h("details", { open: why.reasons.length <= FEW }, h("summary", {}, `All ${why.reasons.length} reasons`), lists[0])];
}
