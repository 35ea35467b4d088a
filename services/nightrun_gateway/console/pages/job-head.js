import { actionButton } from "../lib/actions.js";
import { h } from "../lib/dom.js";
import { href } from "../lib/links.js";
import { badge, jobLink, notice, took, when } from "../lib/widgets.js";
import { tags } from "./tonight-table.js";

const UNDER_WAY = ["STARTING", "RUNNING", "WAITING", "UNKNOWN"];
const IN_LINE = ["RESTART", "QUE_WAIT", "RESWAIT", "PEND_MACH", "WINDOW_WAIT", "LOCK_WAIT", "OVERDUE"];
const MARKS = { hold: "Held", ice: "Iced", noexec: "Set to noexec" };

// Only what may suit the status is offered. The preview has the last word.
function actions({ job, status, run, marks, booked, rerun_box: box }) {
  const act = (label, command) => actionButton(label, { command, job });
  const has = (kind) => marks.some((mark) => mark.kind === kind);
  const toggle = (label, kind) => (has(kind) ? act(`Off ${kind}`, `off-${kind}`) : act(label, kind));
  const isUnderWay = UNDER_WAY.includes(status);
  return [
    !isUnderWay && [
      box && actionButton("Rerun from here", { command: "rerun", job: box, from: job }),
      act("Start", "start"),
      act("Force start", "force-start"),
    ],
    status === "WAITING" && act("Complete", "complete"),
    isUnderWay && act("Kill", "kill"),
    status === "UNKNOWN" && act("Abandon", "abandon"),
    (IN_LINE.includes(status) || has("hold")) && actionButton("Cancel run", { command: "cancel", job, ...(booked.length && { run }) }),
    toggle("Hold", "hold"),
    toggle("Ice", "ice"),
    toggle("Noexec", "noexec"),
    act("Set status", "set-status"),
  ];
}

function facts(job) {
  const all = {
    Box: job.boxes.length ? job.boxes.map((box, depth) => [depth > 0 && " › ", jobLink(box)]) : null,
    Run: job.run && `${job.run}${job.try > 1 ? `, try ${job.try}` : ""}`,
    "Business date": job.date,
    Started: when(job.start),
    Ended: when(job.end),
    Took: took(job),
    "Exit code": job.exit_code,
    "Next start": when(job.next_start),
    Note: job.message === `exit code ${job.exit_code}` ? null : job.message,
  };
  const known = Object.entries(all).filter(([, value]) => value != null);
  return h("dl", { class: "facts" }, known.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))));
}

export function head(job) {
  const graph = h("a", { class: "button", href: href("graph", { job: job.job }) }, "Graph");
  const marked = ({ kind, by, at, comment }) =>
    notice("marked", `‖ ${MARKS[kind]}`, `by ${by} at `, when(at), comment && `: ${comment}`);
  const booked = ({ run, at }) =>
    notice("marked", "Booked", "to start at ", when(at), " ", actionButton(`Cancel run ${run}`, { command: "cancel", job: job.job, run }));
  const summary = h(
    "section",
    { class: "card" },
    job.definition.description && h("p", { class: "description" }, job.definition.description),
    facts(job),
    job.late && notice("alert", "! Late", job.late),
    job.marks.map(marked),
    job.booked.slice(0, 10).map(booked),
  );
  const title = [h("h1", {}, job.job), h("span", { id: "status" }, badge(job.status)), tags(job)];
  return [h("div", { class: "toolbar" }, title, h("div", { class: "buttons push" }, actions(job), graph)), summary.textContent ? summary : null];
}
