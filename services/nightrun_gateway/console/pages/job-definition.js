import { h } from "../lib/dom.js";
import { when } from "../lib/widgets.js";

/** @param {unknown} value */
const shown = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 1).replace(/\n */g, " "));
/** @param {string} key @param {unknown} value */
const entry = (key, value, sign = "") => [h("b", {}, `${sign}${key}: `), shown(value), "\n"];

/** @param {Api["JobDetail"]} job */
export const definition = ({ definition: keys, origin }) => [
  h("pre", { class: "source" }, Object.entries(keys).map(([key, value]) => entry(key, value))),
  h("p", { class: "origin" }, `From ${origin.file}, line ${origin.line}`),
];

/** @param {Record<string, unknown>} before @param {Record<string, unknown>} after */
function difference(before, after) {
  const keys = [...new Set([...Object.keys(before), ...Object.keys(after)])];
  return keys
    .filter((key) => JSON.stringify(before[key]) !== JSON.stringify(after[key]))
    .map((key) => [key in before && entry(key, before[key], "− "), key in after && entry(key, after[key], "+ ")]);
}

export const REVISIONS = 10;

// `all` come newest first, and each opens on what it changed. One more than is shown tells what the oldest changed.
/** @param {Api["JobRevision"][]} all */
export const revisions = (all) =>
  all.slice(0, REVISIONS).map(({ number, at, by, comment, definition: after }, place) => {
    const before = all[place + 1]?.definition;
    const whole = () => ["Defined as\n", Object.entries(after ?? {}).map(([key, value]) => entry(key, value))];
    return h(
      "details",
      { class: "revision" },
      h("summary", {}, `Revision ${number}`, h("span", { class: "quiet" }, ` by ${by} at `, when(at)), comment && `: ${comment}`),
      h("pre", { class: "source" }, !after ? "Removed" : before ? difference(before, after) : whole()),
    );
  });
