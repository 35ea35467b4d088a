// How a deadline stands, in words and signs.

import { h } from "./dom.js";
import { href } from "./links.js";
import { badge, duration, jobLink, table, when } from "./widgets.js";

/** @typedef {Api["DeadlineReport"]} Report */

export const KINDS = { must_start: "start", must_complete: "end" };

// Only a deadline that would be met on a bad night too, with nobody acting, is green.
/** @param {Report} report @returns {[Tone, string]} */
export function verdict({ state, blocked_by: blocker, expected, pessimistic, deadline }) {
  if (state === "missed") return ["bad", "✕ missed"];
  if (state === "at_risk") return ["alert", "! at risk"];
  if (blocker) return ["waiting", "◷ blocked"];
  if (!expected) return ["idle", "· beyond the forecast"];
  return pessimistic && Date.parse(pessimistic) > Date.parse(deadline) ? ["waiting", "◷ tight"] : ["good", "✓ on time"];
}

/** @param {Report} report */
export function standing(report) {
  const [tone, text] = verdict(report);
  return h("span", { class: `badge tone-${tone}`, "data-state": report.state, title: report.cause }, text);
}

/** @param {Report | null | undefined} report @returns {report is Report} */
export const isInTrouble = (report) => Boolean(report) && report?.state !== "on_time";

// Last night's SUCCESS must not look like good news while tonight's deadline is in trouble.
/** @param {string | null} status @param {Report | null | undefined} report */
export function statusWith(status, report) {
  if (!isInTrouble(report)) return badge(status);
  const own = badge(status);
  own.classList.replace("tone-good", "tone-idle");
  return h("span", { class: "spaced" }, own, standing(report));
}

/** @param {Report} report */
export function slack({ slack_seconds: seconds }) {
  if (seconds === null) return "unknown";
  const whole = Math.abs(seconds) < 60 ? `${Math.abs(seconds)} s` : duration(Math.abs(seconds)).replace(/ \d+ s$/, "");
  return `${whole} ${seconds < 0 ? "late" : "to spare"}`;
}

/** @param {Report} report */
function obstacle({ cause, blocked_by: blocker, clear_by: clearBy, state, pessimistic }) {
  const verb = state === "on_time" ? "Clear " : "Had to clear ";
  const limit = blocker && h("div", { class: "prose" }, verb, jobLink(blocker), clearBy && [" by ", when(clearBy)]);
  const badNight = pessimistic && h("span", { class: "quiet" }, "On a bad night: ", when(pessimistic));
  return [cause ? h("div", { class: "cause", title: cause }, cause) : badNight, limit];
}

/** @type {Columns<Report>} */
const COLUMNS = {
  Job: (report) => jobLink(report.job),
  Outlook: standing,
  Slack: slack,
  Deadline: (report) => [`${KINDS[report.kind]} by `, when(report.deadline)],
  Expected: (report) => when(report.expected),
  "In the way": obstacle,
  Path: ({ job }) => h("a", { href: href("timeline", { path: job }), "aria-label": `Critical path of ${job}` }, "Critical path"),
};

/** @param {Report[]} reports @param {string} whenEmpty @param {string} [without] */
export function deadlineTable(reports, whenEmpty, without) {
  const columns = Object.fromEntries(Object.entries(COLUMNS).filter(([heading]) => heading !== without));
  return h("div", { class: "deadlines" }, table(columns, reports, whenEmpty));
}
