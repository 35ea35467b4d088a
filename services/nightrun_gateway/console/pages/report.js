import { actionButton } from "../lib/actions.js";
import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { badge, card, chainLink, jobLink, subject, table, when } from "../lib/widgets.js";
import { STATUS_OF_MARK } from "../statuses.js";
import { orderActions } from "./capacity-orders.js";
import { counted, filters, heading, latest, remark } from "./controls.js";
import { NOTIFICATION } from "./notifications.js";

const MAX_ROWS = 100;
const MAX_REASONS = 6;
const HOURS = [1, 4, 8, 12, 24, 72, 168].map((hours) => [`${hours}`, `${hours > 24 ? counted(hours / 24, "day") : counted(hours, "hour")} ago`]);

/** @param {Child[]} text */
const prose = (...text) => h("span", { class: "prose" }, text);
/** @param {Api["Signed"]} signature */
const signed = ({ by, at, comment }) => [`by ${by}, `, when(at), comment && `: ${comment}`];
/** @param {{ job: string }} row */
const job = (row) => jobLink(row.job);

/** @param {Api["OpenBox"]} box */
function reasons({ reasons: all }) {
  /** @param {Api["Reason"]} reason */
  const text = ({ job: name, message }) => [jobLink(name), message.startsWith(`${name} `) ? message.slice(name.length) : `: ${message}`];
  /** @param {Api["Reason"]} reason */
  const line = (reason) => h("li", { style: { marginLeft: `${reason.depth}rem` } }, reason.depth ? text(reason) : reason.message);
  return h("ul", { class: "users prose" }, all.slice(0, MAX_REASONS).map(line), all.length > MAX_REASONS && h("li", { class: "aside" }, "The box's page has the rest."));
}

/**
 * @template {Exclude<keyof Api["ShiftReport"], "since" | "until" | "paused" | "left_out">} Name
 * @param {Name} name
 * @param {string} title
 * @param {Tone} tone
 * @param {string} whenEmpty
 * @param {Columns<Api["ShiftReport"][Name][number]>} columns
 * @returns {(report: Api["ShiftReport"]) => { figure: Child, card: Child }}
 */
const section = (name, title, tone, whenEmpty, columns) => (report) => {
  /** @type {Api["ShiftReport"][Name][number][]} */
  const rows = report[name];
  const total = rows.length + (report.left_out[name] ?? 0);
  const more = total > MAX_ROWS && remark(`The ${(total - MAX_ROWS).toLocaleString()} oldest are left out.`);
  return {
    figure: h("div", { class: `figure tone-${total ? tone : "idle"}` }, h("strong", {}, total.toLocaleString()), title),
    card: card(title, table(columns, rows.slice(-MAX_ROWS).reverse(), whenEmpty), more),
  };
};

const SECTIONS = [
  section("failures", "Failures", "bad", "Nothing failed.", {
    Time: (row) => when(row.time),
    Job: subject,
    Ended: (row) => [badge(row.status), " ", prose(row.message)],
    "What was done": ({ actions }) =>
      actions.length
        ? actions.map((action) => h("div", { class: "prose" }, h("strong", {}, action.command), ` ${action.job} ${action.detail ?? ""} `, signed(action)))
        : h("span", { class: "aside" }, "Nothing"),
    Now: (row) => [row.now ? badge(row.now) : "deleted", row.succeeded && h("span", { class: "aside" }, " succeeded ", when(row.succeeded))],
  }),
  section("dropped", "Dropped starts", "alert", "No start was dropped.", {
    Job: job,
    Cause: (row) => row.cause,
    Times: (row) => row.count,
    First: (row) => when(row.first),
    Last: (row) => when(row.last),
    Message: (row) => prose(row.message),
  }),
  section("open_boxes", "Boxes still open", "active", "No box is open.", {
    Box: job,
    Since: (row) => when(row.start),
    Date: (row) => row.date,
    "Waiting for": reasons,
  }),
  section("orders", "Halted and suspended orders", "bad", "No order has stopped.", {
    Chain: (row) => chainLink(row.chain),
    Order: (row) => [row.id, row.branch && `, branch ${row.branch}`],
    Status: (row) => badge(row.status),
    Step: (row) => row.step,
    Date: (row) => row.date,
    Stopped: (row) => prose(signed({ ...row, comment: row.message })),
    Actions: (row) => orderActions({ ...row, id: row.branch ?? row.id }),
  }),
  section("alarms", "Unacknowledged alarms", "alert", "Every alarm is acknowledged.", NOTIFICATION),
  section("marks", "Held, iced or bypassed", "marked", "No job is marked.", {
    Job: job,
    Mark: (row) => [badge(STATUS_OF_MARK[row.kind]), row.through && [" through ", jobLink(row.through)]],
    Set: (row) => prose(signed(row)),
    Actions: (row) => !row.through && actionButton(`Off ${row.kind}`, { command: `off-${row.kind}`, job: row.job }),
  }),
];

/** @param {Api["ShiftReport"]} report */
function contents(report) {
  const sections = SECTIONS.map((draw) => draw(report));
  return [
    remark("Failures and dropped starts from ", when(report.since), " to ", when(report.until), ". The rest stands now, however old."),
    report.paused && h("p", { class: "notice tone-marked" }, h("strong", {}, "Paused "), signed(report.paused)),
    h("div", { class: "figures" }, sections.map((each) => each.figure)),
    sections.map((each) => each.card),
  ];
}

/** @type {Page} */
export function open(root, query, signal) {
  const body = h("div", {});
  const since = () => new Date(Date.now() - (Number(query.hours) || 12) * 3_600_000).toISOString();
  const refresh = latest(() => get("report", { since: since(), actions: true }, signal), (report) => fill(body, contents(report)));
  const { choice, fault } = filters(query, refresh);
  const printing = h("button", { type: "button", onclick: () => print() }, "Print");
  root.append(heading("Shift report", fault, choice("hours", "Since", HOURS, "12"), printing), body);
  return refresh;
}
