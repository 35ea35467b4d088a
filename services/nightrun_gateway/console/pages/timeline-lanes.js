// One job's runs, forecast, window and deadlines, placed along an axis.

import { isInTrouble, slack, standing } from "../lib/deadlines.js";
import { h } from "../lib/dom.js";
import { duration, toneOf } from "../lib/widgets.js";
import { inZone, timeOfDay } from "../lib/zone.js";
import { counted } from "./controls.js";

/** @typedef {ReturnType<typeof axisOf>} Axis */
/** @typedef {string | number} Moment */
/** @typedef {Api["ForecastRun"] & { start: string }} Foreseen */

const MINUTE = 60_000;
const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440].map((minutes) => minutes * MINUTE);
const DEADLINES = { must_start: ["▷", "Must start"], must_complete: ["◇", "Must complete"] };

/** @param {Moment} stamp */
const ms = (stamp) => new Date(stamp).getTime();
/** @param {number} moment */
const clock = (moment) => inZone(moment, { hour: "2-digit", minute: "2-digit" });

/** @param {{ since: Moment, now: Moment, until: Moment }} timeline */
export function axisOf(timeline) {
  const [since, now, until] = [timeline.since, timeline.now, timeline.until].map(ms);
  /** @param {Moment} moment */
  const share = (moment) => Math.min(100, Math.max(0, ((ms(moment) - since) / (until - since)) * 100));
  const step = STEPS.find((each) => (until - since) / each <= 13) ?? Math.max(...STEPS);
  const ticks = [];
  // Counted on the wall clock, so that they stay round across a clock change.
  for (let moment = since; moment < until; ) {
    const past = timeOfDay(moment) % step;
    if (!past && moment > since) ticks.push(moment);
    moment += Math.min(step - past, 60 * MINUTE);
  }
  /** @param {Moment} moment */
  const at = (moment) => ({ left: `${share(moment).toFixed(2)}%` });
  /** @param {Moment} start @param {Moment} end */
  const from = (start, end) => ({ ...at(start), width: `${(share(end) - share(start)).toFixed(2)}%` });
  return { since, now, until, ticks, share, at, from };
}

/** @param {Axis} axis */
export function scale(axis) {
  /** @param {number} tick */
  const text = (tick) => (timeOfDay(tick) ? clock(tick) : inZone(tick, { month: "short", day: "numeric" }));
  // A narrow axis keeps every second label, or every fourth. They are counted from midnight, if that is on it.
  const first = Math.max(0, axis.ticks.findIndex((tick) => !timeOfDay(tick)));
  /** @param {number} place */
  const rank = (place) => (axis.ticks.length > 6 && (place - first) % 2 ? "is-finer" : (place - first) % (axis.ticks.length > 6 ? 4 : 2) !== 0 && "is-fine");
  const labels = axis.ticks.map((tick, place) => Math.abs(axis.share(tick) - 50) < 48 && h("span", { class: rank(place), style: axis.at(tick) }, text(tick)));
  return h("div", { class: "lane-scale" }, labels, h("strong", { style: axis.at(axis.now) }, `now ${clock(axis.now)}`));
}

/** @param {Axis} axis */
export const rules = (axis) =>
  h("div", { class: "lane-rules" }, axis.ticks.map((tick) => h("i", { style: axis.at(tick) })), h("b", { style: axis.at(axis.now) }));

/** @param {Api["Deadline"]} deadline @param {number} now */
const secondsLate = ({ at, met }, now) => (ms(met ?? now) - ms(at)) / 1000;

/** @param {Api["Deadline"]} deadline @param {number} now @returns {Api["DeadlineReport"]["state"]} */
const stateOf = (deadline, now) => (secondsLate(deadline, now) > 0 ? "missed" : "on_time");

// For the latest time at which the job came due. If it was not late then, the forecast has the word.
/** @param {Api["Lane"]} lane @param {Api["DeadlineReport"] | undefined} predicted @param {number} now */
export function lateness({ deadlines, status }, predicted, now) {
  const past = deadlines.filter((deadline) => ms(deadline.due) <= now);
  const last = past.filter((deadline) => deadline.due === past.at(-1)?.due);
  const missed = last.findLast((deadline) => secondsLate(deadline, now) > 0);
  /** @param {Tone} tone @param {string} text */
  const says = (tone, text) => h("span", { class: `badge tone-${tone}` }, text);
  if (status === "OVERDUE") return says("alert", "! missed its window");
  if (!missed && predicted) return isInTrouble(predicted) ? h("span", { class: "aside" }, predicted.expected ? `expected ${slack(predicted)}` : "not expected") : standing(predicted);
  if (!missed && last.length && last.every((deadline) => deadline.met)) return says("good", "✓ on time");
  if (!missed) return h("span", { class: "aside" }, last.length ? "no forecast yet" : deadlines.length ? "not yet due" : "no deadline");
  const [late, verb] = [duration(secondsLate(missed, now)), missed.kind === "must_start" ? "start" : "end"];
  return says("alert", missed.met ? `! ${verb}ed ${late} late` : `! ${late} late to ${verb}`);
}

/** @param {string} kind @param {object} style @param {string} title @param {Child} [sign] */
export const mark = (kind, style, title, sign) => h("span", { class: kind, style, title, role: "img", "aria-label": title }, sign);

/** @param {Api["DeadlineReport"]["kind"]} kind @param {string} at @param {Api["DeadlineReport"]["state"]} state @param {Axis} axis */
export function deadlineMark(kind, at, state, axis) {
  const [sign, text] = DEADLINES[kind];
  const [tone, warning, words] = { on_time: ["", "", ""], at_risk: [" tone-alert", "?", ": at risk"], missed: [" tone-bad", "!", ": missed"] }[state];
  return mark(`lane-deadline${tone}`, axis.at(at), `${text} by ${clock(ms(at))}${words}`, sign + warning);
}

// Forecast runs that are too close to be told apart become one bar.
/** @param {Foreseen[]} runs @param {Axis} axis */
function stretches(runs, axis) {
  /** @type {{ start: number, end: number, count: number, guessed: boolean }[]} */
  const found = [];
  for (const run of runs.toSorted((a, b) => ms(a.start) - ms(b.start))) {
    const [start, end, last] = [Math.max(ms(run.start), axis.now), ms(run.end ?? axis.until), found.at(-1)];
    if (end <= axis.now || start >= axis.until) continue;
    if (last && axis.share(start) - axis.share(last.end) < 0.9) Object.assign(last, { end: Math.max(end, last.end), count: last.count + 1 });
    else found.push({ start, end, count: 1, guessed: run.guessed });
  }
  return found;
}

/** @param {Api["Lane"]} lane @param {Foreseen[]} forecast @param {Api["DeadlineReport"][]} predicted @param {Axis} axis */
export function track(lane, forecast, predicted, axis) {
  const openings = (lane.openings ?? []).map(([opens, closes]) =>
    mark("lane-opening", axis.from(opens, closes), `Window open ${clock(ms(opens))} to ${clock(ms(closes))}`),
  );
  const foreseen = stretches(forecast, axis).map(({ start, end, count, guessed }) => {
    const title = `Forecast: ${counted(count, "run")}, ${clock(start)} to ${clock(end)}${guessed ? "; the length is a guess" : ""}`;
    return mark("lane-bar is-forecast", axis.from(start, end), title, count > 5 && `${count} runs`);
  });
  const actual = lane.runs.map(({ run, status, start, end }) => {
    const { name, sign } = toneOf(status);
    const title = `Run ${run}: ${status}, from ${clock(ms(start))} for ${duration((ms(end ?? axis.now) - ms(start)) / 1000)}`;
    // A short run is widened to hold its sign, but never past the present.
    const { left, width } = axis.from(start, end ?? axis.now);
    return mark(`lane-bar tone-${name}`, { left: `min(${left}, ${axis.at(axis.now).left} - 13px)`, width }, title, sign);
  });
  /** @param {Api["Deadline"]} deadline */
  const isPredicted = ({ kind, at }) => predicted.some((each) => each.kind === kind && Math.abs(ms(each.deadline) - ms(at)) < 1000);
  const recorded = lane.deadlines.filter((deadline) => !isPredicted(deadline));
  const deadlines = [...predicted, ...recorded.map((each) => ({ kind: each.kind, deadline: each.at, state: stateOf(each, axis.now) }))]
    .filter(({ deadline }) => ms(deadline) >= axis.since && ms(deadline) <= axis.until)
    .map(({ kind, deadline, state }) => deadlineMark(kind, deadline, state, axis));
  const more = lane.runs_left_out > 0 && h("span", { class: "lane-more" }, `${lane.runs_left_out} earlier runs left out`);
  return h("div", { class: "lane-track" }, openings, foreseen, actual, deadlines, more);
}

export function legend() {
  /** @param {string} kind @param {Child} sign @param {string} text */
  const item = (kind, sign, text) => h("span", {}, h("span", { class: kind, "aria-hidden": "true" }, sign), text);
  return h(
    "div",
    { class: "lane-legend" },
    item("lane-bar tone-good", "✓", "succeeded"),
    item("lane-bar tone-bad", "✕", "failed"),
    item("lane-bar tone-active", "▶", "running"),
    item("lane-bar is-forecast", null, "forecast"),
    item("lane-opening", null, "window open"),
    Object.values(DEADLINES).map(([sign, text]) => item("lane-deadline", sign, text.toLowerCase())),
    item("lane-deadline tone-alert", "?", "at risk"),
    item("tag is-critical", "◆", "on the critical path"),
  );
}
