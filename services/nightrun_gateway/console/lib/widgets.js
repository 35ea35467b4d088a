import { h } from "./dom.js";
import { href } from "./links.js";

const TONES = {
  good: ["✓", "SUCCESS RECOVERED"],
  bad: ["✕", "FAILURE TERMINATED CANCELED ERROR"],
  alert: ["!", "UNKNOWN OVERDUE WARNING"],
  active: ["▶", "STARTING RUNNING WAITING"],
  waiting: ["◷", "RESTART QUE_WAIT RESWAIT PEND_MACH WINDOW_WAIT LOCK_WAIT ACTIVATED"],
  marked: ["‖", "ON_HOLD ON_ICE ON_NOEXEC SUSPENDED"],
};

// A status always shows as a sign and a word. Its colour, the class `tone-NAME`, only adds to those.
export function toneOf(status) {
  const [name, [sign]] = Object.entries(TONES).find(([, [, all]]) => all.split(" ").includes(status)) ?? ["idle", ["·"]];
  return { name, sign };
}

export function badge(status) {
  const { name, sign } = toneOf(status);
  return h("span", { class: `badge tone-${name}` }, h("span", { "aria-hidden": "true" }, sign), " ", status);
}

export const jobLink = (job) => h("a", { href: href("job", { name: job }) }, job);

export const chainLink = (chain) => h("a", { href: href("graph", { chain }) }, chain);

// Of a notification or a failure, which is about a job, an order, a job in an order, or an agent.
export function subject({ job, run, chain, order, agent }) {
  if (!order) return job ? jobLink(job) : agent && `agent ${agent}`;
  return [run && [jobLink(job), " in "], `order ${order} of `, chainLink(chain)];
}

export function when(stamp) {
  if (!stamp) return null;
  const moment = new Date(stamp);
  const day = moment.toDateString() === new Date().toDateString() ? {} : { month: "short", day: "numeric" };
  const clock = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
  return h("time", { datetime: stamp, title: moment.toString() }, moment.toLocaleString([], { ...day, ...clock }));
}

export function duration(seconds) {
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${Math.floor(seconds % 60)} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

// `columns` maps each heading to a function of a row.
export function table(columns, rows, whenEmpty) {
  if (!rows.length) return h("p", { class: "empty" }, whenEmpty);
  const head = h("tr", {}, Object.keys(columns).map((heading) => h("th", { scope: "col" }, heading)));
  const body = rows.map((row) => h("tr", {}, Object.values(columns).map((cell) => h("td", {}, cell(row)))));
  return h("div", { class: "table" }, h("table", {}, h("thead", {}, head), h("tbody", {}, body)));
}

export const card = (title, ...content) => h("section", { class: "card" }, h("h2", {}, title), content);

export const notice = (tone, title, ...text) => h("p", { class: `notice tone-${tone}` }, h("strong", {}, title), " ", text);

export const problem = (error) => notice("bad", "✕", error.message);

// Shows `element` in a corner for a while.
export function say(element) {
  document.getElementById("said").append(element);
  setTimeout(() => element.remove(), 8000);
}

export const seconds = (start, end) => Math.max(0, ((end ? new Date(end) : new Date()) - new Date(start)) / 1000);

// How long a run or try took. While it has no end, `tick` keeps that current.
export const took = ({ start, end }) => start && h("span", { "data-since": !end && start }, duration(seconds(start, end)));

export function tick() {
  for (const each of document.querySelectorAll("[data-since]")) each.textContent = duration(seconds(each.dataset.since));
}
