import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { href } from "../lib/links.js";
import { jobLink, named, toneOf } from "../lib/widgets.js";
import { inFull } from "../lib/zone.js";
import { asTimePasses, counted, filters, heading, latest, paging, remark } from "./controls.js";
import { boxField } from "./job-filters.js";

const PAGE = 100;
/** @type {Record<Api["GridResult"]["source"], [string, string]>} */
const SOURCES = {
  run: ["", ""],
  now: ["", "so far"],
  bypassed: ["∅", "bypassed on noexec"],
  "set-status": ["✎", "set by hand"],
  members: ["↳", "changed by a member after the run"],
  skipped: ["", ""],
};
const SKIPPED = "»";
/** @type {[string, string][]} */
const LEGEND = [["SUCCESS", "success"], ["FAILURE", "failed, killed or canceled"], ["RUNNING", "running"], ["ACTIVATED", "waiting"], ["ON_HOLD", "held or iced"], ["INACTIVE", "inactive"]];

// A business date is the same in every zone.
/** @param {string} date @param {Intl.DateTimeFormatOptions} parts */
const dayText = (date, parts) => new Date(date).toLocaleDateString([], { ...parts, timeZone: "UTC" });

/** @param {Api["GridCell"]} cell */
const runsOf = ({ runs, has_more_runs }) => `${runs}${has_more_runs ? "+" : ""}`;

/** @param {string} date @param {Api["GridCell"]} cell */
function inWords(date, cell) {
  const { source, status, tries, at, message } = cell.latest;
  const facts = [
    `${date}: ${status ?? "skipped"}`,
    SOURCES[source][1],
    cell.latest.run && `run ${cell.latest.run}`,
    tries > 1 && `try ${tries}`,
    at && `${cell.latest.run ? "started" : "at"} ${inFull(at)}`,
    cell.runs > 1 && `${runsOf(cell)} runs`,
    cell.earlier_failures > 0 && `after ${counted(cell.earlier_failures, "failure")}`,
    message,
  ];
  return facts.filter(Boolean).join(", ");
}

/** @param {string} job @param {string} date @param {Api["GridCell"] | null} cell */
function result(job, date, cell) {
  if (!cell) return null;
  const { name, sign } = toneOf(cell.latest.status);
  const words = inWords(date, cell);
  const attributes = {
    class: `result tone-${name}${cell.earlier_failures ? " had-failed" : ""}`,
    href: href("job", { name: job, run: cell.run }),
    title: words,
    "aria-label": words,
  };
  const notes = `${SOURCES[cell.latest.source][0]}${cell.runs > 1 ? runsOf(cell) : ""}`;
  return h("a", attributes, cell.latest.status ? sign : SKIPPED, notes && h("sup", {}, notes));
}

/** @param {Api["Grid"]} grid */
function results({ dates, rows }) {
  /** @param {string} date */
  const day = (date) =>
    h("th", { scope: "col", title: date }, h("span", {}, dayText(date, { weekday: "short" })), dayText(date, { day: "numeric" }), h("span", {}, dayText(date, { month: "short" })));
  /** @param {Api["GridRow"]} row */
  const line = ({ job, depth, is_box, cells }) =>
    h(
      "tr",
      { "data-key": job, class: is_box && "is-box" },
      h("th", { scope: "row", style: { paddingLeft: `${Math.min(depth, 6) * 0.7}rem` } }, jobLink(job)),
      cells.map((cell, place) => h("td", {}, result(job, dates[place], cell))),
    );
  const head = h("thead", {}, h("tr", {}, h("th", { scope: "col" }, "Job"), dates.map(day)));
  return h("div", { class: "table" }, h("table", { class: "results" }, head, h("tbody", {}, rows.map(line))));
}

function legend() {
  /** @param {string} look @param {Child} sign @param {string} text */
  const key = (look, sign, text) => h("span", {}, h("span", { class: `result ${look}` }, sign), text);
  const notes = [["2", "runs for that date"], ...Object.values(SOURCES).filter(([sign]) => sign)];
  return h(
    "p",
    { class: "results-legend" },
    LEGEND.map(([status, text]) => key(`tone-${toneOf(status).name}`, toneOf(status).sign, text)),
    key("tone-idle", SKIPPED, "skipped"),
    key("tone-good had-failed", toneOf("SUCCESS").sign, "after a failure"),
    notes.map(([sign, text]) => h("span", {}, h("strong", {}, sign), text)),
  );
}

/** @param {Api["Grid"]} grid @param {Query} query */
function turning({ dates, earlier, later }, query) {
  /** @param {string} text @param {string | null} until */
  const link = (text, until) => h("a", { class: "button", "data-key": text, href: href("grid", { ...query, until }) }, text);
  const links = [earlier && link("← Earlier", earlier), later && link("Later →", later), query.until && link("Latest", null)];
  return h("div", { class: "toolbar" }, h("h2", {}, `${dates[0]} to ${dates.at(-1)}`), h("div", { class: "buttons push" }, links));
}

/** @param {string[]} boxes */
const choices = (boxes) => [
  remark(boxes.length ? "Choose a box, or type a part of its name." : "No box matches."),
  h("ul", { class: "name-list" }, boxes.map((box) => h("li", {}, h("a", { href: href("grid", { box }) }, named(box))))),
];

/** @type {Page} */
export function open(root, query, signal) {
  const body = h("section", { class: "card" });
  /** @returns {Promise<Child>} */
  async function load() {
    const { box, until, offset } = query;
    const { boxes } = await get("filters", { box }, signal);
    if (!box || !(boxes.length === 1 || boxes.some((name) => name.toLowerCase() === box.toLowerCase()))) return choices(boxes);
    const days = query.days ?? (matchMedia("(max-width: 48rem)").matches ? 7 : 14);
    const grid = await get("grid", { box, until, days, offset }, signal);
    return [turning(grid, query), legend(), results(grid), grid.total > PAGE && paging(query, PAGE, grid.rows.length, grid.total, "jobs")];
  }
  const refresh = latest(load, (content) => fill(body, content));
  asTimePasses(refresh, signal);
  const { set, fault } = filters(query, refresh);
  /** @type {Handler<HTMLInputElement>} */
  const onchange = ({ target }) => target.validity.valid && set({ until: target.value });
  const until = h("label", {}, "Until", h("input", { type: "date", min: "1970-01-01", max: "2999-12-31", value: query.until, onchange }));
  root.append(heading("Results by date", fault, boxField("Box", query, set, signal), until), body);
  return refresh;
}
