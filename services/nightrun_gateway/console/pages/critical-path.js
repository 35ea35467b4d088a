// The runs that decide when a job ends, each with what it waits for.

import { get } from "../lib/api.js";
import { KINDS, slack, standing } from "../lib/deadlines.js";
import { h } from "../lib/dom.js";
import { href } from "../lib/links.js";
import { part } from "../lib/part.js";
import { jobLink, when } from "../lib/widgets.js";
import { counted, remark } from "./controls.js";
import { axisOf, deadlineMark, mark, rules, scale } from "./timeline-lanes.js";

/** @typedef {{ job: string, steps: Api["PathStep"][], deadline?: Api["DeadlineReport"] }} Path */

const ENDS_SHOWN = 15;
const LEAST_SPAN = 10 * 60_000;

/** @param {Path} path */
function axisFor({ steps, deadline }) {
  const now = Date.now();
  const stamps = [...steps.flatMap((step) => [step.start, step.end]), deadline?.deadline];
  const moments = stamps.flatMap((stamp) => (stamp ? Date.parse(stamp) : []));
  const [first, last] = [moments.reduce((a, b) => Math.min(a, b), now), moments.reduce((a, b) => Math.max(a, b), now + LEAST_SPAN)];
  return axisOf({ since: first - (last - first) / 20, now, until: last + (last - first) / 20 });
}

/** @param {Path} path */
function chart(path) {
  const { steps, deadline } = path;
  const axis = axisFor(path);
  const rows = steps.map(({ job, start, end, waits_for: awaited, guessed }, place) => {
    const name = h("div", { class: "lane-name" }, jobLink(job), pathTag(place));
    const wait = h("div", { class: "aside" }, awaited ? `waits for ${awaited}` : "has started");
    const times = h("div", { class: "aside" }, start ? [when(start), " to ", when(end) ?? "later", guessed && " (a guess)"] : "no start in sight");
    const bar = start && mark("lane-bar is-critical", axis.from(start, end ?? axis.until), `Forecast of ${job}`);
    const limit = deadline && place === steps.length - 1 && deadlineMark(deadline.kind, deadline.deadline, deadline.state, axis);
    return h("div", { class: "lane is-top", role: "listitem" }, h("div", { class: "lane-facts" }, name, times, wait), h("div", { class: "lane-track" }, bar, limit));
  });
  const hidden = rows.length - 2 * ENDS_SHOWN;
  const shown = hidden > 1 ? [rows.slice(0, ENDS_SHOWN), remark(`${counted(hidden, "step")} left out: nightrun critical-path lists all.`), rows.slice(-ENDS_SHOWN)] : rows;
  const head = h("div", { class: "lane is-head" }, h("div", { class: "lane-facts" }, "Job"), scale(axis));
  return h("div", { class: "lanes is-path" }, head, rules(axis), h("div", { role: "list" }, shown));
}

/** @param {Path} path @param {"graph" | "timeline"} other */
function pathCard(path, other) {
  const { job, steps, deadline } = path;
  const outlook = deadline && [standing(deadline), h("span", {}, `Must ${KINDS[deadline.kind]} by `, when(deadline.deadline), deadline.slack_seconds !== null && `: ${slack(deadline)}`)];
  const place = href(other, other === "graph" ? { job, path: job, depth: steps.length > 10 ? 20 : 10 } : { path: job });
  const bar = h("div", { class: "toolbar" }, h("h2", {}, "Critical path of ", jobLink(job)), outlook, h("a", { class: "push", href: place }, `In the ${other}`));
  const body = steps.length ? chart(path) : h("p", { class: "empty" }, "It has no run to come within a day.");
  return h("section", { class: "card", "data-path": job }, bar, deadline?.cause && remark(deadline.cause), body);
}

// A step's place on the path, as a sign and a number.
/** @param {number} place */
export const pathSign = (place) => `◆ ${place + 1}`;

/** @param {number} place */
export const pathTag = (place) => h("span", { class: "tag is-critical", title: `Step ${place + 1} of the critical path` }, pathSign(place));

// A part that follows the path of the job that `choose` names. `onChange` gets the jobs on it, first to last.
/**
 * @param {() => Promise<string | undefined>} choose
 * @param {(jobs: string[]) => void} onChange
 * @param {"graph" | "timeline"} other The page to link to.
 * @param {AbortSignal} signal
 */
export function criticalPath(choose, onChange, other, signal) {
  async function load() {
    const job = await choose();
    if (!job) return null;
    const [steps, { deadlines }] = await Promise.all([get("critical-path", { job }, signal), get("tonight/deadlines", { job, limit: 1 }, signal)]);
    // The minute has the card drawn again as the present moves along it.
    return { job, steps, deadline: deadlines.at(0), minute: Math.floor(Date.now() / 60_000) };
  }
  /** @param {Path | null} path */
  function draw(path) {
    onChange(path?.steps.map((step) => step.job) ?? []);
    return path && pathCard(path, other);
  }
  const shown = part(load, draw, signal);
  shown.element.replaceChildren();
  return shown;
}
