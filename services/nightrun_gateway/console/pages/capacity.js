import { actionButton } from "../lib/actions.js";
import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { card, chainLink, jobLink, named, table } from "../lib/widgets.js";
import { noticeTable, orderTable } from "./capacity-orders.js";
import { filters, heading, latest, remark } from "./controls.js";

const MAX_ROWS = 50;
const [MAX_USERS, MAX_FOUND_USERS] = [6, 50];
const MAX_UNITS = 24;
const STATES = {
  online: ["good", "✓"],
  offline: ["marked", "‖"],
  silent: ["bad", "✕"],
  absent: ["alert", "!"],
  free: ["good", "✓"],
  held: ["active", "▶"],
  down: ["bad", "✕"],
};

/** @param {keyof typeof STATES} word */
const state = (word) => h("span", { class: `badge tone-${STATES[word][0]}` }, `${STATES[word][1]} ${word}`);
/** @param {Child[]} parts */
const aside = (...parts) => h("span", { class: "aside" }, parts.filter(Boolean).join(" · "));
/** @param {Child[]} lines */
const stack = (...lines) => h("div", { class: "stack" }, lines);
/** @param {unknown[]} all @param {number} most */
const andMore = (all, most) => all.length > most && aside(`and ${(all.length - most).toLocaleString()} more`);

/** @param {number} used @param {number | null} limit */
function meter(used, limit) {
  if (limit == null) return `${used}, no limit`;
  const full = used >= limit;
  const bar = h("i", { style: { width: `${full ? 100 : (100 * used) / limit}%` } });
  return h("span", { class: "spaced" }, h("span", { class: `gauge tone-${full ? "waiting" : "active"}` }, bar), `${used} of ${limit}`, full && aside("full"));
}

/** @param {Record<string, Api["Use"]>} uses */
const parts = (uses) => Object.entries(uses).map(([name, { used, limit }]) => aside(`${name}: ${used}${limit == null ? "" : ` of ${limit}`}`));

/** @param {Api["ResourceReport"]} resource */
function units({ resource, units: all, read_only: isReadOnly }) {
  /** @param {[string, Api["ResourceReport"]["units"][string]]} unit */
  const line = ([unit, word]) => {
    const to = word === "down" ? "up" : "down";
    const button = !isReadOnly && actionButton(to === "up" ? "Put back" : "Take down", { command: "resource", state: to, unit: `${resource}/${unit}` });
    return h("span", { class: "unit" }, unit, state(word), button);
  };
  const listed = Object.entries(all);
  if (listed.length > MAX_UNITS) listed.sort(([, a], [, b]) => Number(b === "down") - Number(a === "down"));
  return [listed.slice(0, MAX_UNITS).map(line), andMore(listed, MAX_UNITS)];
}

/** @param {Api["AgentReport"]} agent */
function agentSwitch({ agent: name, state: word, read_only: isReadOnly }) {
  const to = word === "offline" ? "online" : "offline";
  return h("span", { class: "spaced" }, state(word), !isReadOnly && actionButton(`Take ${to}`, { command: "agent", state: to, name }));
}

/** @param {Api["AgentReport"]} row */
const agentUse = (row) =>
  [agentSwitch(row), row.state !== "absent" && meter(row.used, row.slots), row.max_load != null && aside(`load ${row.load} of ${row.max_load}`)];
/** @param {Api["LockReport"]} lock */
function lockUse({ defined, holders, max_shared: most }) {
  if (!holders.length) return defined && state("free");
  const shares = holders.reduce((sum, { amount }) => sum + Number(amount ?? 1), 0);
  return holders[0].mode === "shared" ? h("span", { class: "spaced" }, meter(shares, most), aside("shared")) : state("held");
}
/** @param {Api["QueueReport"]} row */
const queueUse = (row) => [row.defined && meter(row.used, row.limit), parts(row.providers)];
/** @param {Api["ResourceReport"]} row */
const resourceUse = (row) =>
  [row.defined && meter(row.used, row.amount), row.kind !== "renewable" && aside(row.kind), parts(row.agents), units(row)];

/** @param {Api["User"][]} all @param {boolean} isLine @param {number} most */
function users(all, isLine, most) {
  if (!all.length) return aside("–");
  /** @param {Api["User"]} user */
  const item = ({ job, order, run, mode, amount, units: held, priority, status, read_only: isReadOnly }) => {
    const facts = [mode === "shared" && mode, held.join(", ") || (amount && `× ${amount}`), isLine && status, isLine && `priority ${priority}`];
    const kept = run == null && [" ", aside("kept"), " ", !isReadOnly && actionButton("Release", { command: "release", job })];
    return h("li", {}, order ? [`order ${order} of `, chainLink(job)] : jobLink(job), " ", aside(...facts), kept);
  };
  return [h(isLine ? "ol" : "ul", { class: "users" }, all.slice(0, most).map(item)), andMore(all, most)];
}

/** @param {unknown[]} rows */
const leftOut = (rows) => rows.length > MAX_ROWS && remark(`${(rows.length - MAX_ROWS).toLocaleString()} more are left out: search for them.`);

/** @param {Query} query @param {(string | null)[]} names */
const matches = ({ search = "" }, ...names) => names.some((name) => name?.toLowerCase().includes(search.toLowerCase()));

/**
 * @template {string} Kind
 * @template {Record<Kind, string> & Pick<Api["LockReport"], "defined" | "holders" | "waiters">} Row
 * @param {Kind} kind
 * @param {Row[]} all
 * @param {(row: Row) => Child} use
 * @param {Query} query
 */
function section(kind, all, use, query) {
  const most = query.search ? MAX_FOUND_USERS : MAX_USERS;
  const rows = all
    .filter((row) => matches(query, row[kind], ...[...row.holders, ...row.waiters].flatMap((user) => [user.job, user.order ?? null])))
    .sort((a, b) => Math.sign(b.waiters.length) - Math.sign(a.waiters.length));
  /** @type {Columns<Row>} */
  const columns = {
    Name: (row) => [h("strong", {}, named(row[kind])), !row.defined && kind !== "agent" && [" ", h("span", { class: "badge tone-alert" }, "! not defined")]],
    "In use": (row) => stack(use(row)),
    "Held by": (row) => users(row.holders, false, most),
    "Waiting, in order": (row) => users(row.waiters, true, most),
  };
  const content = table(columns, rows.slice(0, MAX_ROWS), all.length ? "None matches." : "None is defined.");
  return card(`${kind[0].toUpperCase()}${kind.slice(1)}s`, h("div", { class: "contended" }, content), leftOut(rows));
}

/** @type {Page} */
export function open(root, query, signal) {
  const body = h("div", {});
  const refresh = latest(
    () =>
      Promise.all([
        get("orders", { limit: 1, actions: true }, signal),
        get("agents", {}, signal),
        get("locks", {}, signal),
        get("queues", {}, signal),
        get("resources", {}, signal),
        get("notices", {}, signal),
      ]),
    ([orders, agents, locks, queues, resources, notices]) => {
      const underWay = orders.filter((order) => order.number && !order.end && matches(query, order.chain, order.id, order.job));
      // Those that ask a question come first, so that none is left out of a long list.
      underWay.sort((a, b) => Number(b.actions?.includes("confirm-order") ?? false) - Number(a.actions?.includes("confirm-order") ?? false));
      const found = notices.filter((row) => matches(query, row.board, row.notice)).sort((a, b) => b.waiting - a.waiting);
      fill(
        body,
        section("agent", agents, agentUse, query),
        section("lock", locks, lockUse, query),
        section("queue", queues, queueUse, query),
        section("resource", resources, resourceUse, query),
        card("Open orders", orderTable(underWay.slice(0, MAX_ROWS)), leftOut(underWay)),
        notices.length > 0 && card("Notices", noticeTable(found.slice(0, MAX_ROWS)), leftOut(found)),
      );
    },
  );
  const { search, fault } = filters(query, refresh);
  root.append(heading("Capacity", fault, search("search", "Name, holder or waiter")), body);
  return refresh;
}
