import { messageOf } from "./api.js";
import { byId, h, retype } from "./dom.js";
import { href } from "./links.js";
import { dateOf, inFull, inZone } from "./zone.js";

const SHORT_NAME = 20;

/** @type {Record<Tone, string>} */
const SIGNS = { good: "✓", bad: "✕", alert: "!", active: "▶", waiting: "◷", marked: "‖", idle: "·" };

// The type check fails until a new status has its line here.
/** @type {Record<string, Tone | undefined>} */
const TONES = /** @satisfies {Record<AnyStatus, Tone>} */ ({
  SUCCESS: "good", RECOVERED: "good",
  FAILURE: "bad", TERMINATED: "bad", CANCELED: "bad", ERROR: "bad",
  UNKNOWN: "alert", OVERDUE: "alert", WARNING: "alert",
  STARTING: "active", RUNNING: "active", WAITING: "active",
  QUE_WAIT: "waiting", RESWAIT: "waiting", PEND_MACH: "waiting", WINDOW_WAIT: "waiting", LOCK_WAIT: "waiting",
  RESTART: "waiting", ACTIVATED: "waiting",
  ON_HOLD: "marked", ON_ICE: "marked", ON_NOEXEC: "marked", SUSPENDED: "marked",
  INACTIVE: "idle",
});

// A status always shows as a sign and a word. Its colour, the class `tone-NAME`, only adds to those.
/** @param {string | null | undefined} status */
export function toneOf(status) {
  const name = TONES[status ?? ""] ?? "idle";
  return { name, sign: SIGNS[name] };
}

/** @param {string | null} status */
export function badge(status) {
  const { name, sign } = toneOf(status);
  return h("span", { class: `badge tone-${name}` }, h("span", { "aria-hidden": "true" }, sign), " ", status);
}

// Names may differ only at the end, so one is never cut: a long one goes on in the next line, after a separator if it can.
/** @param {string} name */
export function named(name) {
  if (name.length <= SHORT_NAME) return h("span", { class: "name" }, name);
  return h("span", { class: "name is-long" }, name.split(/(?<=[_./#-])/).map((piece, place) => [place > 0 && h("wbr", {}), piece]));
}

/** @param {string} job */
export const jobLink = (job) => h("a", { href: href("job", { name: job }) }, named(job));

/** @param {string} chain */
export const chainLink = (chain) => h("a", { href: href("graph", { chain }) }, named(chain));

// Of a notification or a failure, which is about a job, an order, a job in an order, or an agent.
/** @param {Api["Notification"] | (Api["Failure"] & { agent?: null })} about */
export function subject({ job, run, chain, order, agent }) {
  if (!order) return job ? jobLink(job) : agent && `agent ${agent}`;
  return [run && [jobLink(job), " in "], `order ${order} of `, chain && chainLink(chain)];
}

/** @param {string | null} stamp */
export function when(stamp) {
  if (!stamp) return null;
  const full = inFull(stamp);
  /** @type {Intl.DateTimeFormatOptions} */
  const day = full.startsWith(dateOf(Date.now())) ? {} : { month: "short", day: "numeric" };
  const onPaper = { "data-date": full.slice(0, 10), "data-time": full.slice(11) };
  return h("time", { datetime: stamp, title: full, ...onPaper }, inZone(stamp, { ...day, hour: "2-digit", minute: "2-digit", second: "2-digit" }));
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${Math.floor(seconds % 60)} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

// `columns` maps each heading to a function of a row.
/**
 * @template Row
 * @param {Columns<NoInfer<Row>>} columns
 * @param {Row[]} rows
 * @param {string} whenEmpty
 */
export function table(columns, rows, whenEmpty) {
  if (!rows.length) return h("p", { class: "empty" }, whenEmpty);
  const head = h("tr", {}, Object.keys(columns).map((heading) => h("th", { scope: "col" }, heading)));
  const body = rows.map((row) => h("tr", {}, Object.entries(columns).map(([heading, cell]) => h("td", { "data-heading": heading }, cell(row)))));
  return h("div", { class: "table" }, h("table", {}, h("thead", {}, head), h("tbody", {}, body)));
}

// A table whose rows become a few lines each on a phone.
/** @type {typeof table} */
export const stackedTable = (columns, rows, whenEmpty) => h("div", { class: "stacked" }, table(columns, rows, whenEmpty));

/** @param {string} title @param {Child[]} content */
export const card = (title, ...content) => h("section", { class: "card" }, h("h2", {}, title), content);

/** @param {Tone} tone @param {string} title @param {Child[]} text */
export const notice = (tone, title, ...text) => h("p", { class: `notice tone-${tone}` }, h("strong", {}, title), " ", text);

/** @param {unknown} error */
export const problem = (error) => notice("bad", "✕", messageOf(error));

// Shows `element` in a corner for a while.
/** @param {HTMLElement} element */
export function say(element) {
  byId("said").append(element);
  setTimeout(() => element.remove(), 8000);
}

/** @param {string} start @param {string | null} [end] */
export const seconds = (start, end) => Math.max(0, ((end ? Date.parse(end) : Date.now()) - Date.parse(start)) / 1000);

// How long a run or try took. While it has no end, `tick` keeps that current.
/** @param {{ start: string | null, end: string | null }} run */
export const took = ({ start, end }) => start && h("span", { "data-since": !end && start }, duration(seconds(start, end)));

export function tick() {
  for (const each of document.querySelectorAll("[data-since]")) {
    if (each.firstChild instanceof Text) retype(each.firstChild, duration(seconds(each.getAttribute("data-since") ?? "")));
  }
}
