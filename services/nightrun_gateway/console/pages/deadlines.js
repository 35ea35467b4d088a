import { get } from "../lib/api.js";
import { deadlineTable } from "../lib/deadlines.js";
import { fill, h } from "../lib/dom.js";
import { href } from "../lib/links.js";
import { asTimePasses, filters, heading, latest, paging } from "./controls.js";
import { jobFilter, jobFilters } from "./job-filters.js";

const PAGE = 100;
const STATES = { at_risk: "at risk", missed: "missed", on_time: "in time so far" };

/** @param {Api["DeadlinePage"]} page */
const totalOf = ({ counts }) => Object.values(counts).reduce((sum, count) => sum + count);

// The card that heads Tonight. An estate without deadlines has none.
/** @param {Api["DeadlinePage"]} page @param {Query} filter */
export function worstDeadlines(page, filter) {
  const counts = Object.entries(STATES).flatMap(([state, text]) =>
    page.counts[state] ? h("a", { href: href("deadlines", { ...filter, state }) }, `${page.counts[state].toLocaleString()} ${text}`) : [],
  );
  const all = h("a", { class: "push", href: href("deadlines", filter) }, `All ${totalOf(page).toLocaleString()}`);
  const bar = h("div", { class: "toolbar" }, h("h2", {}, "Deadlines"), counts, all);
  return counts.length > 0 && h("section", { class: "card worst" }, bar, deadlineTable(page.deadlines, ""));
}

/** @type {Page} */
export function open(root, query, signal) {
  const body = h("section", { class: "card" });
  const refresh = latest(
    () => get("tonight/deadlines", { ...jobFilter(query), search: query.search, state: query.state, limit: PAGE, offset: query.offset }, signal),
    (page) => {
      const total = page.counts[query.state ?? ""] ?? totalOf(page);
      fill(body, deadlineTable(page.deadlines, "No deadline found."), paging(query, PAGE, page.deadlines.length, total, "deadlines, the most urgent first"));
    },
  );
  asTimePasses(refresh, signal);
  const { search, choice, set, fault } = filters(query, refresh);
  const outlook = choice("state", "Outlook", [["", "all"], ...Object.entries(STATES)]);
  root.append(heading("Deadlines", fault, search("search", "Job or box"), jobFilters(query, set, signal), outlook), body);
  return refresh;
}
