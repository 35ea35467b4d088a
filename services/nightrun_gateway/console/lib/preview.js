import { post } from "./api.js";
import { fill, h } from "./dom.js";
import { notice, problem, when } from "./widgets.js";

const MOST = 200;

/** @param {Api["Moved"]} moved */
const move = ({ job, was, becomes }) => h("div", {}, `${job}: `, when(was), " → ", when(becomes));
/** @param {Api["Missed"]} missed */
const warning = ({ job, message }) => h("div", {}, `${job}: ${message}`);
/** @param {Api["Missed"]} missed */
const isSkip = ({ reason }) => reason === "skipped";
/** @param {Api["Missed"]} missed */
const isDeadline = (missed) => !isSkip(missed);

// `key` names the list of the what-if. Items that have no `draw` are names of jobs.
/**
 * @template {"starts" | "ends" | "missed" | "worsened" | "blocked" | "released" | "moved" | "saved"} Key
 * @param {Key} key
 * @param {Tone} tone
 * @param {string} title
 * @param {(item: Api["WhatIf"][Key][number]) => Child} [draw]
 * @param {(item: Api["WhatIf"][Key][number]) => boolean} [isListed]
 * @returns {(whatIf: Api["WhatIf"]) => Child}
 */
const effect = (key, tone, title, draw, isListed = () => true) => (whatIf) => {
  /** @type {Api["WhatIf"][Key][number][]} */
  const all = whatIf[key];
  const listed = all.filter(isListed);
  const shown = listed.slice(0, MOST);
  const more = listed.length - shown.length;
  if (!shown.length) return null;
  return [
    h("dt", {}, h("span", { class: `badge tone-${tone}` }, title)),
    h("dd", { "data-effect": key }, draw ? shown.map(draw) : shown.join(", "), more > 0 && ` and ${more} more`),
  ];
};

const AT_ONCE = [effect("starts", "active", "▶ Would start"), effect("ends", "idle", "■ Would end")];
const LATER = [
  effect("missed", "bad", "✕ Would be missed", warning, isDeadline),
  effect("worsened", "bad", "✕ Would be missed by more", warning),
  effect("missed", "alert", "! Would be skipped", warning, isSkip),
  effect("blocked", "alert", "! Would be blocked"),
  effect("released", "active", "▶ Would be freed"),
  effect("moved", "waiting", "◷ Would move", move),
  effect("saved", "good", "✓ No longer missed", warning, isDeadline),
  effect("saved", "good", "✓ No longer skipped", warning, isSkip),
];

/** @param {Api["WhatIf"]} whatIf @param {typeof LATER} kinds @param {string} whenNone */
function effects(whatIf, kinds, whenNone) {
  const rows = kinds.map((kind) => kind(whatIf)).filter(Boolean);
  return rows.length ? h("dl", { class: "effects" }, rows) : h("p", { class: "empty" }, whenNone);
}

// Shows what `command` would do at once, calls `allow` unless it would be refused, and then adds the rest of the day.
/** @param {HTMLElement} element @param {Fields} command @param {AbortSignal} signal @param {() => void} allow */
export async function showPreview(element, command, signal, allow) {
  const now = await post("what-if", command, { at_once: true }, signal);
  if (!now.accepted) return fill(element, notice("bad", "✕ This would be refused", now.message));
  const later = h("div", {}, h("p", { class: "empty" }, "Looking ahead…"));
  element.replaceChildren(
    h("h3", {}, "At once"),
    h("p", {}, h("span", { class: "quiet" }, "The reply would be: "), now.message),
    effects(now, AT_ONCE, "Nothing would start or end."),
    h("h3", {}, "In the next 24 hours"),
    later,
  );
  allow();
  // The day costs the gateway far more, and is not wanted by someone who is still typing.
  await new Promise((done) => setTimeout(done, 400));
  try {
    const day = await post("what-if", command, {}, signal);
    const refusal = notice("bad", "✕ By now this would be refused", day.message);
    const paused = day.once_resumed && h("p", { class: "quiet" }, "The scheduler is paused. This supposes that you resume it right after.");
    const rough = day.approximate && h("p", { class: "quiet" }, "Times are rough, and jobs that only compete for locks or slots are left out.");
    fill(later, paused, day.accepted ? effects(day, LATER, "Nothing else would change.") : refusal, rough);
  } catch (error) {
    fill(later, problem(error));
  }
}
