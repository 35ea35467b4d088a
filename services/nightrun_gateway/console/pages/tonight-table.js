import { statusWith } from "../lib/deadlines.js";
import { h } from "../lib/dom.js";
import { href } from "../lib/links.js";
import { tickBox } from "../lib/selection.js";
import { jobLink, took, when } from "../lib/widgets.js";
import { labelled } from "./controls.js";

/** @satisfies {Record<Api["JobLine"]["group"], [string, Tone]>} */
export const GROUPS = {
  failed: ["Failed", "bad"],
  late: ["Late", "alert"],
  at_risk: ["At risk", "alert"],
  waiting: ["Waiting", "waiting"],
  running: ["Running", "active"],
  held: ["Held", "marked"],
  other: ["Done or idle", "good"],
};

/** @param {Api["JobLine"]} job */
export const tags = (job) =>
  [job.type !== "command" && job.type, job.monitor && "monitored", job.noexec && "noexec"]
    .filter(Boolean)
    .map((tag) => [" ", h("span", { class: "tag" }, tag)]);

/** @param {Api["JobLine"]} job */
function note({ late, deadline, marks, message }) {
  const marked = marks.map(({ kind, by, comment }) => `${kind} by ${by}${comment ? `: ${comment}` : ""}`);
  const text = [late ?? deadline?.cause, ...marked].filter(Boolean).join("; ") || message;
  return text && h("span", { class: "note", title: text }, text);
}

/** @type {Columns<Api["JobLine"]>} */
const COLUMNS = {
  Job: (job) => [!job.read_only && tickBox(job.job), jobLink(job.job), tags(job), job.type === "box" && [" ", h("a", { class: "tag by-date", href: href("grid", { box: job.job }) }, "by date")]],
  Status: (job) => statusWith(job.status, job.deadline),
  Box: (job) => labelled("in", job.box && jobLink(job.box)),
  Started: (job) => labelled("started", when(job.start)),
  Took: (job) => labelled("took", took(job)),
  "Next start": (job) => labelled("next", when(job.next_start)),
  Note: note,
};

// `jobs` come group by group. The column `without` is left out, unless they are in several boxes.
/** @param {Api["JobLine"][]} jobs @param {string} whenEmpty @param {string} [without] */
export function jobTable(jobs, whenEmpty, without) {
  if (!jobs.length) return h("p", { class: "empty" }, whenEmpty);
  const isNested = jobs.some((job) => job.box !== jobs[0].box);
  const columns = Object.entries(COLUMNS).filter(([heading]) => heading !== without || isNested);
  /** @param {Api["JobLine"]} job */
  const row = (job) => h("tr", { "data-key": job.job }, columns.map(([, cell]) => h("td", {}, cell(job))));
  const groups = Object.entries(GROUPS).map(([group, [title, tone]]) => {
    const rows = jobs.filter((job) => job.group === group).map(row);
    const heading = h("th", { colspan: columns.length }, title);
    return rows.length > 0 && [h("tr", { class: `group tone-${tone}` }, heading), rows];
  });
  const head = h("thead", {}, h("tr", {}, columns.map(([heading]) => h("th", { scope: "col" }, heading))));
  // The groups share one body, so that a row that changes its group keeps the focus and the selection.
  return h("div", { class: "table" }, h("table", { class: "jobs" }, head, h("tbody", {}, groups)));
}
