import { isRefusal, post } from "./api.js";
import { fill, h } from "./dom.js";
import { notice, problem, when } from "./widgets.js";

const MOST = 200;
const RENEW = 1500;
const RENEW_THE_DAY = 30_000;
const TO_NOTICE = 1500;
const PATIENCE = 30_000;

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
 * @template {"starts" | "queued" | "ends" | "dropped" | "missed" | "worsened" | "blocked" | "released" | "moved" | "saved"} Key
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

const AT_ONCE = [
  effect("starts", "active", "▶ Would start"),
  effect("queued", "waiting", "◷ Would start when it can"),
  effect("ends", "idle", "■ Would end"),
  effect("dropped", "alert", "! Would lose their turn or a waiting run"),
];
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

/** @param {Api["GlobalChange"]} change */
function globalChange({ was, set_by, becomes }) {
  /** @param {string} text */
  const value = (text) => h("code", { class: "value" }, text || "(empty)");
  return h(
    "dl",
    { class: "effects" },
    h("dt", {}, "Old value"),
    h("dd", { "data-effect": "was" }, was === null ? "None: the global is new." : [value(was), `, set by ${set_by}`]),
    h("dt", {}, "New value"),
    h("dd", { "data-effect": "becomes" }, becomes === null ? "None: the global is removed." : value(becomes)),
  );
}

// A reply about several jobs has a line for each, the refused first.
/** @param {Tone} tone @param {string} title @param {string} message */
export function account(tone, title, message) {
  const [first, ...lines] = message.split("\n");
  return [notice(tone, title, first), lines.length > 0 && h("ul", { class: "account", tabindex: 0 }, lines.map((line) => h("li", {}, line)))];
}

/** @param {number} time @param {AbortSignal} signal */
async function rest(time, signal) {
  await new Promise((done) => setTimeout(done, time));
  signal.throwIfAborted();
}

/** @param {HTMLElement} element @param {Fields} command @param {AbortSignal} signal */
async function showTheDay(element, command, signal) {
  fill(element, h("p", { class: "empty" }, "Looking ahead…"));
  try {
    // The day costs the gateway far more, and is not wanted by someone who is still typing.
    for (await rest(400, signal); ; await rest(RENEW_THE_DAY, signal)) {
      const day = await post("what-if", command, {}, signal);
      const refusal = notice("bad", "✕ By now this would be refused", day.message);
      const paused = day.once_resumed && h("p", { class: "quiet" }, "The scheduler is paused. This supposes that you resume it right after.");
      const rough = day.approximate && h("p", { class: "quiet" }, "Times are rough, and jobs that only compete for locks or slots are left out.");
      fill(element, paused, day.accepted ? effects(day, LATER, "Nothing else would change.") : refusal, rough);
    }
  } catch (error) {
    if (!signal.aborted) fill(element, problem(error));
  }
}

// Shows what the command that `read` gives would do, and renews that until `signal` ends it.
// `offer` is given the command, bound to the preview on the screen, or null while it cannot be confirmed.
/**
 * @param {HTMLElement} element
 * @param {() => Fields} read
 * @param {(command: Fields | null) => void} offer
 * @param {number} delay
 * @param {AbortSignal} signal
 */
export async function keepPreviewing(element, read, offer, delay, signal) {
  fill(element, h("p", { class: "empty" }, "Working out what this would do…"));
  const later = h("div", {});
  let [shown, hasChanged, day] = ["", false, new AbortController()];

  async function renew() {
    const command = read();
    const now = await post("what-if", command, { at_once: true }, AbortSignal.any([signal, AbortSignal.timeout(PATIENCE)]));
    const gist = JSON.stringify([now.accepted, now.expect?.digest, now.starts, now.ends, now.dropped]);
    const [isFirst, isNew] = [!shown, gist !== shown];
    shown = gist;
    hasChanged ||= isNew && !isFirst;
    if (isNew) day.abort();
    if (!now.accepted) {
      offer(null);
      return fill(element, account("bad", "✕ This would be refused", now.message));
    }
    if (day.signal.aborted) {
      day = new AbortController();
      showTheDay(later, command, AbortSignal.any([signal, day.signal]));
    }
    fill(
      element,
      hasChanged && notice("alert", "! This preview has changed", "since you opened it. Read it again."),
      h("h3", {}, "At once"),
      account("idle", "The reply would be:", now.message),
      now.global_change && globalChange(now.global_change),
      effects(now, AT_ONCE, "Nothing would start or end."),
      h("h3", {}, "In the next 24 hours"),
      later,
    );
    if (isNew && !isFirst) {
      // A click that was meant for the old preview must not confirm the new one.
      offer(null);
      await rest(TO_NOTICE, signal);
    }
    offer({ ...command, expect: now.expect });
  }

  for (let pause = delay; !signal.aborted; ) {
    const began = performance.now() + pause;
    try {
      await rest(pause, signal);
      await renew();
    } catch (error) {
      if (signal.aborted) return;
      day.abort();
      offer(null);
      fill(element, problem(error));
      if (isRefusal(error)) return;
    }
    pause = Math.max(RENEW, 2 * (performance.now() - began));
  }
}
