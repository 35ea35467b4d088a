import { get, messageOf } from "../lib/api.js";
import { statusWith } from "../lib/deadlines.js";
import { fill, h } from "../lib/dom.js";
import { href } from "../lib/links.js";
import { card, jobLink, when } from "../lib/widgets.js";
import { asTimePasses, filters, heading, latest, paging, remark } from "./controls.js";
import { jobFilter, jobFilters } from "./job-filters.js";
import { criticalPath, pathTag } from "./critical-path.js";
import { axisOf, lateness, legend, rules, scale, track } from "./timeline-lanes.js";

/** @import { Axis, Foreseen } from "./timeline-lanes.js" */

const PAGE = 100;
const RANGES = [["0.25", "± 15 minutes"], ["1", "± 1 hour"], ["3", "± 3 hours"], ["6", "± 6 hours"], ["12", "± 12 hours"], ["24", "± 1 day"], ["72", "± 3 days"]];
const USUAL = "6";
const JOBS_AT_A_TIME = 50;
const FORECAST_LASTS = 10_000;

/** @param {Api["Lane"]} lane @param {number} indent @param {number} place On the critical path, or -1. */
function name(lane, indent, place) {
  const graph = lane.is_box && h("a", { class: "tag", href: href("graph", { job: lane.job }), "aria-label": `Graph of ${lane.job}` }, "graph");
  const title = [lane.job, ...lane.boxes].join(" in ");
  return h("div", { class: "lane-name", title, style: { paddingLeft: `${indent * 0.9}rem` } }, jobLink(lane.job), graph, place >= 0 && pathTag(place));
}

/**
 * @param {Api["Lane"][]} lanes
 * @param {{ forecast: Map<string, Foreseen[]>, predicted: Map<string, Api["DeadlineReport"][]>, path: string[] }} ahead
 * @param {Axis} axis
 * @param {boolean} isMonitor
 */
function chart(lanes, { forecast, predicted, path }, axis, isMonitor) {
  const headings = isMonitor ? ["Job and next start", "Status and lateness"] : ["Job", "Status"];
  /** @param {Api["Lane"]} lane */
  const row = (lane) =>
    h(
      "div",
      { class: `lane${lane.is_box ? " is-box" : ""}${isMonitor || !lane.boxes.length ? " is-top" : ""}`, role: "listitem", "data-key": lane.job },
      h(
        "div",
        { class: "lane-facts" },
        name(lane, isMonitor ? 0 : lane.boxes.length, path.indexOf(lane.job)),
        h("div", {}, statusWith(lane.status, predicted.get(lane.job)?.[0])),
        isMonitor && [h("div", { class: "aside" }, lane.next_start ? ["next ", when(lane.next_start)] : "no next start"), h("div", {}, lateness(lane, predicted.get(lane.job)?.[0], axis.now))],
      ),
      track(lane, forecast.get(lane.job) ?? [], predicted.get(lane.job) ?? [], axis),
    );
  const head = h("div", { class: "lane is-head" }, h("div", { class: "lane-facts" }, headings.map((text) => h("div", {}, text))), scale(axis));
  return h("div", { class: `lanes${isMonitor ? " is-monitor" : ""}` }, head, rules(axis), h("div", { role: "list" }, lanes.map(row)));
}

// A few at a time, since proxies limit the length of a URL.
/** @param {string[]} jobs @param {string} until @param {AbortSignal} signal */
async function forecastOf(jobs, until, signal) {
  const batches = Map.groupBy(jobs, (_, place) => Math.floor(place / JOBS_AT_A_TIME)).values();
  return (await Promise.all([...batches].map((job) => get("forecast", { job, until }, signal)))).flat();
}

/** @type {Page} */
export function open(root, query, signal) {
  const [body, outlook] = [h("div", {}), h("span", { class: "aside" })];
  const hours = () => Number(query.range || USUAL);
  /** @type {Api["PredictedTimeline"]} */
  let timeline;
  /** @type {Map<string, Foreseen[]>} */
  let forecast = new Map();
  let asked = { hours: 0, jobs: new Set(), again: 0 };
  /** @type {string[]} */
  let path = [];
  const mostUrgent = async () => (await get("tonight/deadlines", { ...jobFilter(query), search: query.search, limit: 1 }, signal)).deadlines.at(0)?.job;
  /** @param {string[]} jobs */
  function follow(jobs) {
    path = jobs;
    draw();
  }
  const critical = criticalPath(async () => query.path || (await mostUrgent()), follow, "graph", signal);

  function draw() {
    const { monitored, monitored_total: watched, lanes } = timeline;
    const axis = axisOf(timeline);
    const ahead = { forecast, predicted: Map.groupBy(timeline.predicted, (each) => each.job), path };
    const more = watched > monitored.length && remark(`${watched - monitored.length} more monitored jobs are left out: search for them.`);
    const inside = lanes[0]?.boxes.length > 0 && remark("Continued from ", jobLink(lanes[0].boxes[0]));
    fill(
      body,
      monitored.length > 0 && card("Schedule monitor", chart(monitored, ahead, axis, true), more),
      card("Jobs by box", inside, lanes.length ? chart(lanes, ahead, axis, false) : h("p", { class: "empty" }, "No job found."), paging(query, PAGE, lanes.length, timeline.total, "jobs, the most urgent first")),
    );
  }

  // The forecast follows the actual runs, and the longer it took the longer it is kept.
  async function lookAhead() {
    const jobs = new Set([...timeline.monitored, ...timeline.lanes].map((lane) => lane.job));
    if (!jobs.size || (asked.hours >= hours() && [...jobs].every((job) => asked.jobs.has(job)) && Date.now() < asked.again)) return;
    asked = { hours: hours(), jobs, again: Infinity };
    const [mine, began] = [asked, Date.now()];
    if (!forecast.size) fill(outlook, "Working out the forecast…");
    try {
      const runs = await forecastOf([...jobs], new Date(Date.parse(timeline.until) + FORECAST_LASTS).toISOString(), signal);
      if (mine !== asked) return;
      forecast = Map.groupBy(runs.flatMap((run) => (run.start ? { ...run, start: run.start } : [])), (run) => run.job);
      fill(outlook, "Forecast as of ", when(new Date(began).toISOString()), ", if all succeeds and nobody acts");
      draw();
    } catch (error) {
      fill(outlook, `No new forecast: ${messageOf(error)}`);
    }
    mine.again = Date.now() + Math.max(FORECAST_LASTS, 20 * (Date.now() - began));
  }

  const refresh = latest(
    () => get("timeline", { ...jobFilter(query), back: hours(), ahead: hours(), search: query.search, offset: query.offset }, signal),
    (found) => {
      timeline = found;
      draw();
      lookAhead();
      critical.refresh();
    },
  );
  asTimePasses(refresh, signal);
  const { search, choice, set, fault } = filters(query, refresh);
  root.append(
    heading("Timeline", fault, search("search", "Job or box"), jobFilters(query, set, signal), choice("range", "Range", RANGES, USUAL)),
    h("div", { class: "page-bar" }, legend(), outlook),
    critical.element,
    body,
  );
  return refresh;
}
