import { actionButton, commandButton, labelOf } from "../lib/actions.js";
import { statusWith } from "../lib/deadlines.js";
import { h } from "../lib/dom.js";
import { href } from "../lib/links.js";
import { jobLink, notice, took, when } from "../lib/widgets.js";
import { tags } from "./tonight-table.js";

/** @type {Record<string, string>} */
const MARKS = { hold: "Held", ice: "Iced", noexec: "Set to noexec" };

// The gateway says which verbs the job allows now. All but two take only its name.
/** @param {Api["JobDetail"]} job */
const actions = ({ job, actions: verbs, run, booked, rerun_box: box }) =>
  verbs.map((command) => {
    if (command === "rerun") return box && actionButton("Rerun from here", { command, job: box, from: job });
    if (command === "cancel") return actionButton("Cancel run", { command, job, run: booked.length ? run : undefined });
    return commandButton(labelOf(command), { command, job });
  });

/** @param {Api["JobDetail"]} job */
function facts(job) {
  const all = {
    Box: job.boxes.length ? job.boxes.map((box, depth) => [depth > 0 && " › ", jobLink(box)]) : null,
    Run: job.run && `${job.run}${(job.try ?? 1) > 1 ? `, try ${job.try}` : ""}`,
    "Business date": job.date,
    Started: when(job.start),
    Ended: when(job.end),
    Took: took(job),
    "Exit code": job.exit_code,
    "Due, and waiting since": when(job.delayed_start ?? null),
    "Next start": when(job.next_start),
    Note: job.message === `exit code ${job.exit_code}` ? null : job.message,
  };
  const known = Object.entries(all).filter(([, value]) => value != null);
  return h("dl", { class: "facts" }, known.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))));
}

/** @param {Api["JobDetail"]} job */
export function head(job) {
  const graph = h("a", { class: "button", href: href("graph", { job: job.job }) }, "Graph");
  const grid = job.type === "box" && h("a", { class: "button", href: href("grid", { box: job.job }) }, "Results by date");
  const path = h("a", { class: "button", href: href("timeline", { path: job.job }) }, "Critical path");
  /** @param {Api["JobDetail"]["marks"][number]} mark */
  const marked = ({ kind, by, at, comment }) =>
    notice("marked", `‖ ${MARKS[kind]}`, `by ${by} at `, when(at), comment && `: ${comment}`);
  /** @param {Api["BookedStart"]} start */
  const booked = ({ run, at }) =>
    notice("marked", "Booked", "to start at ", when(at), " ", !job.read_only && actionButton(`Cancel run ${run}`, { command: "cancel", job: job.job, run }));
  const summary = h(
    "section",
    { class: "card" },
    Boolean(job.definition.description) && h("p", { class: "description" }, `${job.definition.description}`),
    job.withheld && h("p", { class: "description quiet" }, `Its definition, log and messages are not shown: ${job.withheld}.`),
    facts(job),
    job.late && notice("alert", "! Late", job.late),
    job.marks.map(marked),
    job.overridden.length > 0 && notice("marked", "Override", `The next run has another ${job.overridden.join(", ")}.`),
    job.booked.slice(0, 10).map(booked),
  );
  const title = [h("h1", {}, job.job), h("span", { id: "status" }, statusWith(job.status, job.deadline)), tags(job)];
  return [h("div", { class: "toolbar" }, title, h("div", { class: "buttons push" }, actions(job), graph, grid, path)), summary.textContent ? summary : null];
}
