import { get, messageOf } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { href } from "../lib/links.js";
import { badge, card, jobLink, when } from "../lib/widgets.js";
import { filters, heading, latest, remark } from "./controls.js";
import { axisOf, lateness, legend, rules, scale, track } from "./timeline-lanes.js";

/** @import { Axis, Foreseen } from "./timeline-lanes.js" */

const PAGE = 100;
const RANGES = [["0.25", "± 15 minutes"], ["1", "± 1 hour"], ["3", "± 3 hours"], ["6", "± 6 hours"], ["12", "± 12 hours"], ["24", "± 1 day"], ["72", "± 3 days"]];
const USUAL = "6";
const FORECAST_LASTS = 60_000;
const REDRAW = 15_000;

/** @param {Api["Lane"]} lane @param {number} indent */
function name(lane, indent) {
  const graph = lane.is_box && h("a", { class: "tag", href: href("graph", { job: lane.job }), "aria-label": `Graph of ${lane.job}` }, "graph");
  const title = [lane.job, ...lane.boxes].join(" in ");
  return h("div", { class: "lane-name", title, style: { paddingLeft: `${indent * 0.9}rem` } }, jobLink(lane.job), graph);
}

/**
 * @param {Api["Lane"][]} lanes
 * @param {Map<string, Foreseen[]>} forecast
 * @param {Axis} axis
 * @param {boolean} isMonitor
 */
function chart(lanes, forecast, axis, isMonitor) {
  const headings = isMonitor ? ["Job and next start", "Status and lateness"] : ["Job", "Status"];
  /** @param {Api["Lane"]} lane */
  const row = (lane) =>
    h(
      "div",
      { class: `lane${lane.is_box ? " is-box" : ""}${isMonitor || !lane.boxes.length ? " is-top" : ""}`, role: "listitem" },
      h(
        "div",
        { class: "lane-facts" },
        name(lane, isMonitor ? 0 : lane.boxes.length),
        h("div", {}, badge(lane.status)),
        isMonitor && [h("div", { class: "aside" }, lane.next_start ? ["next ", when(lane.next_start)] : "no next start"), h("div", {}, lateness(lane, axis.now))],
      ),
      track(lane, forecast.get(lane.job) ?? [], axis),
    );
  const head = h("div", { class: "lane is-head" }, h("div", { class: "lane-facts" }, headings.map((text) => h("div", {}, text))), scale(axis));
  return h("div", { class: `lanes${isMonitor ? " is-monitor" : ""}` }, head, rules(axis), h("div", { role: "list" }, lanes.map(row)));
}

/** @param {Query} query @param {Api["Timeline"]} timeline */
function paging(query, { total, lanes }) {
  const offset = Number(query.offset) || 0;
  /** @param {string} text @param {number} to */
  const link = (text, to) => h("a", { href: href("timeline", { ...query, offset: to > 0 ? to : null }) }, text);
  const place = lanes.length > 0 && h("span", { class: "aside" }, `${offset + 1} to ${offset + lanes.length} of ${total.toLocaleString()} jobs, the most urgent first`);
  return h("div", { class: "paging" }, place, offset > 0 && link("← Previous", offset - PAGE), offset + PAGE < total && link("Next →", offset + PAGE));
}

/** @type {Page} */
export function open(root, query, signal) {
  const [body, outlook] = [h("div", {}), h("span", { class: "aside" })];
  const hours = () => Number(query.range || USUAL);
  /** @type {Api["Timeline"]} */
  let timeline;
  /** @type {Map<string, Foreseen[]>} */
  let forecast = new Map();
  let asked = { hours: 0, again: 0 };

  function draw() {
    const { monitored, monitored_total: watched, lanes } = timeline;
    const axis = axisOf(timeline);
    const more = watched > monitored.length && remark(`${watched - monitored.length} more monitored jobs are left out: search for them.`);
    const inside = lanes[0]?.boxes.length > 0 && remark("Continued from ", jobLink(lanes[0].boxes[0]));
    fill(
      body,
      monitored.length > 0 && card("Schedule monitor", chart(monitored, forecast, axis, true), more),
      card("Jobs by box", inside, lanes.length ? chart(lanes, forecast, axis, false) : h("p", { class: "empty" }, "No job found."), paging(query, timeline)),
    );
  }

  // A forecast is dear, so it follows the actual runs, and the longer it took the longer it is kept.
  async function lookAhead() {
    if (asked.hours >= hours() && Date.now() < asked.again) return;
    asked = { hours: hours(), again: Infinity };
    const [mine, began] = [asked, Date.now()];
    if (!forecast.size) fill(outlook, "Working out the forecast…");
    try {
      const runs = await get("forecast", { until: new Date(Date.parse(timeline.until) + FORECAST_LASTS).toISOString() }, signal);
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
    () => get("timeline", { back: hours(), ahead: hours(), search: query.search, offset: query.offset }, signal),
    (found) => {
      timeline = found;
      draw();
      lookAhead();
    },
  );
  // Time passes even while nothing changes. The shell reports a gateway that does not answer.
  const passing = setInterval(() => document.hidden || refresh().catch(() => {}), REDRAW);
  signal.addEventListener("abort", () => clearInterval(passing));
  const { search, choice, fault } = filters(query, refresh);
  root.append(
    heading("Timeline", fault, search("search", "Job or box"), choice("range", "Range", RANGES, USUAL)),
    h("div", { class: "page-bar" }, legend(), outlook),
    body,
  );
  return refresh;
}
