import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { href } from "../lib/links.js";
import { card, named, table } from "../lib/widgets.js";
import { filters, heading, labelled, latest, paging } from "./controls.js";
import { months } from "./job-calendar.js";
import { ALL_USERS, userList } from "./users.js";

const PAGE = 100;

/** @param {Api["CalendarUse"][]} uses @param {boolean} isAlone @returns {Columns<Api["CalendarReport"]>} */
const columns = (uses, isAlone) => ({
  Name: ({ name, description }) => [h("a", { href: href("calendars", { name }) }, named(name)), h("div", { class: "aside" }, description)],
  "Next day": ({ next_day }) => labelled("next day", h("time", {}, next_day ?? "none")),
  "Runs out": ({ runs_out, warnings }) => [
    labelled("runs out", h("time", {}, runs_out ?? (warnings.length ? "" : "never"))),
    warnings.map((warning) => h("div", { class: "warning tone-alert" }, `! ${warning}`)),
  ],
  "Used by": ({ name }) => {
    const use = uses.find((each) => each.name === name);
    if (!use?.jobs.total && !use?.orders.total) return labelled("used by", "no job");
    const more = isAlone ? null : href("calendars", { name });
    return labelled("used by", [userList(use.jobs, more), userList(use.orders, more, (order) => `order ${order}`)]);
  },
});

/** @param {string} name @param {Query} query @param {AbortSignal} signal @returns {Promise<Child>} */
async function one(name, query, signal) {
  const [all, uses, { days, zone }] = await Promise.all([
    get("calendars", {}, signal),
    get("calendars/uses", { name, users: ALL_USERS }, signal),
    get("calendar", { name, first: query.first, months: 12 }, signal),
  ]);
  const found = all.filter((each) => each.name === name);
  const facts = h("section", { class: "card records" }, table(columns(uses, true), found, "There is no such calendar."));
  /** @param {string} text @param {number} years */
  const link = (text, years) =>
    h("a", { "data-key": text, href: href("calendars", { name, first: `${Number(days[0].date.slice(0, 4)) + years}${days[0].date.slice(4)}` }) }, text);
  const turning = h("div", { class: "paging" }, link("← A year earlier", -1), link("A year later →", 1));
  return [found.length > 0 && card("Its days, in bold", months(days, zone), turning), facts];
}

/** @param {Query} query @param {AbortSignal} signal @returns {Promise<Child>} */
async function list(query, signal) {
  const [all, uses] = await Promise.all([get("calendars", {}, signal), get("calendars/uses", {}, signal)]);
  const found = all.filter(({ name }) => name.toLowerCase().includes(query.search?.toLowerCase() ?? ""));
  const shown = found.slice(Number(query.offset) || 0).slice(0, PAGE);
  const pages = found.length > PAGE && paging(query, PAGE, shown.length, found.length, "calendars");
  return h("section", { class: "card records" }, table(columns(uses, false), shown, "No calendar found."), pages);
}

/** @type {Page} */
export function open(root, query, signal) {
  const body = h("div", {});
  const { name } = query;
  const refresh = latest(
    () => (name ? one(name, query, signal) : list(query, signal)),
    (content) => fill(body, content),
  );
  const { search, fault } = filters(query, refresh);
  root.append(name ? heading([h("a", { href: href("calendars") }, "Calendars"), " / ", named(name)]) : heading("Calendars", fault, search("search", "Name")), body);
  return refresh;
}
