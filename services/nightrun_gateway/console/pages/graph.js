import { get } from "../lib/api.js";
import { isInTrouble, statusWith } from "../lib/deadlines.js";
import { fill, h } from "../lib/dom.js";
import { href } from "../lib/links.js";
import { card, jobLink, named } from "../lib/widgets.js";
import { orderTable, sendOrder } from "./capacity-orders.js";
import { asTimePasses, counted, filters, heading, latest, remark } from "./controls.js";
import { criticalPath } from "./critical-path.js";
import { drawing } from "./graph-drawing.js";
import { viewport } from "./graph-viewport.js";

const DEPTHS = [["0", "None"], ...[1, 2, 3, 5, 10, 20].map((depth) => [`${depth}`, counted(depth, "step")])];
const KEY =
  "A plain arrow waits for success. f failure · t terminated · d done · n not running · e exit code; a period, or “new”, is a look-back. ◆ and thick arrows mark the critical path.";

/** @param {Api["Choice"]} choice */
function tile({ kind, name, status, deadline, members, orders }) {
  const facts = kind === "box" ? [statusWith(status, deadline), counted(members, "member")] : counted(orders, "open order");
  const link = href("graph", { [kind === "box" ? "job" : "chain"]: name });
  return h("a", { class: "graph-tile", href: link }, h("strong", {}, named(name)), h("span", { class: "spaced aside" }, facts));
}

/** @type {Page} */
function chooser(root, query, signal) {
  const body = h("div", {});
  const refresh = latest(
    () => get("graphs", { search: query.search }, signal),
    ({ choices, total }) => {
      /** @param {string} title @param {Api["Choice"]["kind"]} kind */
      const section = (title, kind) => {
        const tiles = choices.filter((choice) => choice.kind === kind).map(tile);
        return card(title, tiles.length ? h("div", { class: "graph-tiles" }, tiles) : h("p", { class: "empty" }, "None found."));
      };
      const more = total > choices.length && remark(`${(total - choices.length).toLocaleString()} more are left out: search for them.`);
      fill(body, more, section("Boxes", "box"), section("Chains", "chain"));
    },
  );
  const { search, fault } = filters(query, refresh);
  root.append(heading("Graphs", fault, search("search", "Box or chain")), body);
  return refresh;
}

/** @param {Api["LiveGraph"]} live */
function tally({ statuses, deadlines }) {
  const troubles = new Map(deadlines.filter(isInTrouble).map((each) => [each.job, each]));
  const groups = Map.groupBy(Object.keys(statuses), (job) => `${statuses[job]} ${troubles.get(job)?.state}`);
  return [...groups.keys()].sort().map((key) => {
    const jobs = groups.get(key) ?? [];
    return h("span", {}, statusWith(statuses[jobs[0]], troubles.get(jobs[0])), ` ${jobs.length}`);
  });
}

/** @param {Api["Graph"]} graph */
function leftOut({ nodes_left_out: nodes, edges_left_out: edges }) {
  const parts = [nodes && counted(nodes, "node"), edges && counted(edges, "arrow")].filter(Boolean);
  return parts.length > 0 && h("strong", {}, `Too large to draw whole: ${parts.join(" and ")} left out.`);
}

/** @type {Page} */
export function open(root, query, signal) {
  if (!query.job && !query.chain) return chooser(root, query, signal);
  const [view, summary, below] = [viewport(), h("div", { class: "spaced graph-summary" }), h("div", {})];
  /** @type {ReturnType<typeof drawing>} */
  let drawn;
  let shape = "";
  /** @type {string | undefined} */
  let mostUrgent;
  /** @type {string[]} */
  let path = [];
  /** @param {string[]} jobs */
  function follow(jobs) {
    path = jobs;
    drawn.showPath(path);
  }
  const critical = criticalPath(async () => query.path || mostUrgent, follow, "timeline", signal);
  const refresh = latest(
    () => get("graph", { job: query.job, chain: query.chain, depth: query.depth || 2 }, signal),
    (live) => {
      const { graph, deadlines, orders, orders_at: ordersAt } = live;
      const before = shape;
      shape = JSON.stringify(graph);
      const changed = shape !== before;
      if (changed) drawn = drawing(graph, query.job);
      drawn.paint(live);
      drawn.showPath(path);
      mostUrgent = deadlines.at(0)?.job;
      if (query.job) critical.refresh();
      if (changed) view.show(drawn);
      fill(summary, tally(live), leftOut(graph));
      const more = Object.values(ordersAt).reduce((sum, count) => sum + count, 0) - orders.length;
      fill(below, query.job ? remark(KEY) : card("Open orders", h("p", {}, sendOrder(query.chain ?? "")), orderTable(orders), more > 0 && remark(`${more} later ones are left out.`)));
    },
  );
  asTimePasses(refresh, signal);
  const { choice, fault } = filters(query, refresh);
  const title = [h("a", { href: href("graph") }, "Graphs"), " / ", query.job ? jobLink(query.job) : query.chain];
  root.append(
    heading(title, fault, query.job && choice("depth", "Neighbours", DEPTHS, "2"), view.buttons),
    h("section", { class: "card graph-card" }, summary, view.element),
    below,
    critical.element,
  );
  return refresh;
}
