import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { href } from "../lib/links.js";
import { notice, problem } from "../lib/widgets.js";
import { asTimePasses, counted } from "./controls.js";
import { worstDeadlines } from "./deadlines.js";
import { jobFilter, jobFilters } from "./job-filters.js";
import { GROUPS, jobTable } from "./tonight-table.js";

const PAGE = 100;
const WORST = 5;
/** @param {number} count */
const number = (count) => count.toLocaleString();

/** @param {number} count */
function stoppedOrders(count) {
  const link = h("a", { href: href("capacity") }, "See the orders");
  return count > 0 && notice("bad", `✕ ${counted(count, "order")} stopped.`, "A halted or suspended order goes on when you resume it, and one that asks a question when you confirm it. ", link);
}

/** @type {Page} */
export function open(root, { focus, ...query }, signal) {
  const [deadlines, counts, list] = [h("div", {}), h("nav", { class: "counts", "aria-label": "Groups" }), h("div", {})];
  const orders = h("div", {});
  const search = h("input", {
    id: "search",
    type: "search",
    value: query.search,
    autocomplete: "off",
    placeholder: "Search jobs  ( / )",
    "aria-label": "Search jobs",
    oninput: ({ target }) => narrow({ search: target.value }),
  });
  const monitored = h("input", {
    type: "checkbox",
    checked: Boolean(query.monitored),
    onchange: ({ target }) => narrow({ monitored: target.checked ? "1" : "" }),
  });
  const filters = h("search", { class: "toolbar" }, search, jobFilters(query, narrow, signal), h("label", {}, monitored, "Monitored only"));
  root.append(h("h1", {}, "Tonight"), orders, deadlines, counts, h("section", { class: "card" }, filters, list));
  if (focus) search.focus();
  let [asked, drawn] = [0, 0];

  // The page stays as it is, and with it the caret.
  /** @param {Query} changes */
  function narrow(changes) {
    query = { ...query, ...changes, page: undefined };
    history.replaceState(null, "", href("tonight", query));
    refresh().catch((error) => fill(list, problem(error)));
  }

  /** @param {string | null} group @param {string} title @param {Tone} tone @param {number} count */
  function tile(group, title, tone, count) {
    const attributes = {
      class: `count tone-${tone}${count ? "" : " none"}`,
      href: href("tonight", { ...query, group, page: null }),
      "data-key": title,
      "aria-current": (query.group || null) === group && "true",
    };
    return h("a", attributes, h("strong", {}, number(count)), title);
  }

  /** @param {number} page @param {number} shown @param {number} total */
  function pager(page, shown, total) {
    /** @param {string} label @param {number} other */
    const to = (label, other) => h("a", { class: "button", href: href("tonight", { ...query, page: other }) }, label);
    const first = (page - 1) * PAGE;
    const place = shown > 0 && `${number(first + 1)}–${number(first + shown)} of ${number(total)}`;
    return h("div", { class: "pager" }, place, page > 1 && to("Previous", page - 1), first + shown < total && to("Next", page + 1));
  }

  async function refresh() {
    const turn = ++asked;
    const page = Math.max(1, parseInt(query.page ?? "", 10) || 1);
    const { search, monitored, group } = query;
    const filter = jobFilter(query);
    const [night, worst] = await Promise.all([
      get("tonight", { ...filter, search, monitored, group, limit: PAGE, offset: (page - 1) * PAGE }, signal),
      get("tonight/deadlines", { ...filter, limit: WORST }, signal),
    ]);
    if (turn < drawn) return;
    drawn = turn;
    const all = Object.values(night.counts).reduce((sum, count) => sum + count);
    const tiles = Object.entries(GROUPS).map(([group, [title, tone]]) => tile(group, title, tone, night.counts[group]));
    const isFiltered = filter.mine || Object.values(query).some(Boolean);
    fill(orders, stoppedOrders(night.stopped_orders));
    fill(deadlines, worstDeadlines(worst, { ...filter, mine: undefined, all: query.all }));
    fill(counts, tiles, tile(null, "All jobs", "idle", all));
    fill(
      list,
      jobTable(night.jobs, isFiltered ? "No job matches." : "There are no jobs yet. Load some with nightrun apply."),
      pager(page, night.jobs.length, night.counts[query.group ?? ""] ?? all),
    );
  }

  asTimePasses(refresh, signal);
  return refresh;
}
