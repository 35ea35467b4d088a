import { get } from "../lib/api.js";
import { deadlineTable } from "../lib/deadlines.js";
import { fill, h } from "../lib/dom.js";
import { href } from "../lib/links.js";
import { part } from "../lib/part.js";
import { hasTeams } from "../lib/session.js";
import { card } from "../lib/widgets.js";
import { asTimePasses } from "./controls.js";
import { BACKFILLS, backfills } from "./job-backfills.js";
import { calendar } from "./job-calendar.js";
import { chart } from "./job-chart.js";
import { definition, REVISIONS, revisions } from "./job-definition.js";
import { head } from "./job-head.js";
import { jobHistory } from "./job-history.js";
import { logViewer } from "./job-log.js";
import { runbook } from "./job-runbook.js";
import { reasons } from "./job-why.js";
import { jobTable } from "./tonight-table.js";

const MEMBERS = 50;
const DEADLINES = 6;

/** @param {string} box @param {Api["Tonight"]} night */
function members(box, { counts, jobs }) {
  const all = Object.values(counts).reduce((sum, count) => sum + count);
  const more = all > jobs.length && h("div", { class: "pager" }, h("a", { href: href("tonight", { box, all: hasTeams() ? "1" : undefined }) }, `All ${all} members`));
  return [jobTable(jobs, "This box is empty.", "Box"), more];
}

/** @type {Page} */
export function open(root, { name: job = "" }, signal) {
  /** @type {<R extends Route>(path: R, query: Params<"get", R>) => Promise<Answer<"get", R>>} */
  const ask = (path, query) => get(path, query, signal);
  const [top, limits, left, right, source] = [h("div", {}), h("div", {}), h("div", {}), h("div", {}), h("div", {})];
  const [guide, ranges] = [h("div", {}), h("div", {})];
  let hasLog = true;
  const log = logViewer(job, signal, () => past.refresh());
  const past = jobHistory(job, signal, log.open, () => hasLog);
  const parts = {
    why: part(() => ask("why", { job }), reasons, signal),
    members: part(() => ask("tonight", { box: job, limit: MEMBERS }), (night) => members(job, night), signal),
    results: part(() => ask("job/results", { job }), chart, signal),
    revisions: part(() => ask("job/revisions", { job, limit: REVISIONS + 1 }), revisions, signal),
    calendar: part(() => ask("calendar", { name: job, months: 2 }), calendar, signal),
  };
  root.append(top, guide, limits, ranges, h("div", { class: "columns" }, left, right));
  let defined = "";

  /** @param {Api["JobDetail"]} detail */
  function layOut(detail) {
    const isOwn = !detail.withheld;
    const work = detail.type === "box" ? { Members: parts.members } : { Log: isOwn && log, History: past };
    /** @param {Record<string, { element: HTMLElement } | false | undefined>} all */
    const cards = (all) => Object.entries(all).flatMap(([title, each]) => (each ? card(title, each.element) : []));
    fill(source, definition(detail));
    left.replaceChildren(...cards({ Why: parts.why, ...work }));
    right.replaceChildren(
      ...cards({
        Durations: parts.results,
        Definition: isOwn && { element: source },
        Revisions: isOwn && parts.revisions,
        Calendar: isOwn && detail.is_scheduled && parts.calendar,
      }),
    );
    if (isOwn) parts.revisions.refresh();
    if (isOwn && detail.is_scheduled) parts.calendar.refresh();
  }

  async function showHead() {
    const [detail, { deadlines }] = await Promise.all([ask("job", { job }), ask("tonight/deadlines", { job, limit: DEADLINES })]);
    fill(top, head(detail));
    fill(limits, deadlines.length > 0 && card("Deadlines", deadlineTable(deadlines, "", "Job")));
    return detail;
  }

  asTimePasses(showHead, signal);
  return async () => {
    const [detail, book, filled] = await Promise.all([showHead(), ask("job/runbook", { job }), ask("backfills", { job, limit: BACKFILLS })]);
    fill(ranges, backfills(filled));
    fill(guide, runbook(job, book));
    hasLog = !detail.withheld;
    if (detail.type !== "box" && hasLog) log.refresh(detail);
    const now = JSON.stringify([detail.definition, detail.origin, detail.is_scheduled, detail.withheld]);
    if (now !== defined) layOut(detail);
    defined = now;
    for (const each of [detail.type === "box" ? parts.members : past, parts.results, parts.why]) each.refresh();
  };
}
