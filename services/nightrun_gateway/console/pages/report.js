import { actionButton } from "../lib/actions.js";
import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { badge, card, chainLink, jobLink, subject, table, when } from "../lib/widgets.js";
import { orderActions } from "./capacity-orders.js";
import { counted, filters, heading, latest, remark } from "./controls.js";
import { NOTIFICATION } from "./notifications.js";

const MAX_ROWS = 100;
const MAX_REASONS = 6;
const HOURS = [1, 4, 8, 12, 24, 72, 168].map((hours) => [`${hours}`, `${hours > 24 ? counted(hours / 24, "day") : counted(hours, "hour")} ago`]);
const MARKS = { hold: "ON_HOLD", ice: "ON_ICE", noexec: "ON_NOEXEC" };

const prose = (...text) => h("span", { class: "prose" }, text);
const signed = ({ by, at, comment }) => [`by ${by}, `, when(at), comment && `: ${comment}`];
const job = (row) => jobLink(row.job);

function reasons({ reasons: all }) {
  const text = ({ job: name, message }) => [jobLink(name), message.startsWith(`${name} `) ? message.slice(name.length) : `: ${message}`];
  const line = (reason) => h("li", { style: { marginLeft: `${reason.depth}rem` } }, reason.depth ? text(reason) : reason.message);
  return h("ul", { class: "users prose" }, all.slice(0, MAX_REASONS).map(line), all.length > MAX_REASONS && h("li", { class: "aside" }, "The box's page has the rest."));
}

const SECTIONS = {
  failures: ["Failures", "bad", "Nothing failed.", {
    Time: (row) => when(row.time),
    Job: subject,
    Ended: (row) => [badge(row.status), " ", prose(row.message)],
    "What was done": ({ actions }) =>
      actions.length
        ? actions.map((action) => h("div", { class: "prose" }, h("strong", {}, action.command), ` ${action.job} ${action.detail ?? ""} `, signed(action)))
        : h("span", { class: "aside" }, "Nothing"),
    Now: (row) => [row.now ? badge(row.now) : "deleted", row.succeeded && h("span", { class: "aside" }, " succeeded ", when(row.succeeded))],
  }],
  dropped: ["Dropped starts", "alert", "No start was dropped.", {
    Job: job,
    Cause: (row) => row.cause,
    Times: (row) => row.count,
    First: (row) => when(row.first),
    Last: (row) => when(row.last),
    Message: (row) => prose(row.message),
  }],
  open_boxes: ["Boxes still open", "active", "No box is open.", {
    Box: job,
    Since: (row) => when(row.start),
    Date: (row) => row.date,
    "Waiting for": reasons,
  }],
  orders: ["Halted and suspended orders", "bad", "No order has stopped.", {
    Chain: (row) => chainLink(row.chain),
    Order: (row) => [row.id, row.branch && `, branch ${row.branch}`],
    Status: (row) => badge(row.status),
    Step: (row) => row.step,
    Date: (row) => row.date,
    Stopped: (row) => prose(signed({ ...row, comment: row.message })),
    Actions: (row) => orderActions({ ...row, id: row.branch ?? row.id }),
  }],
  alarms: ["Unacknowledged alarms", "alert", "Every alarm is acknowledged.", NOTIFICATION],
  marks: ["Held, iced or bypassed", "marked", "No job is marked.", {
    Job: job,
    Mark: (row) => [badge(MARKS[row.kind]), row.through && [" through ", jobLink(row.through)]],
    Set: (row) => prose(signed(row)),
    Actions: (row) => !row.through && actionButton(`Off ${row.kind}`, { command: `off-${row.kind}`, job: row.job }),
  }],
};

function contents(report) {
  const total = (name) => report[name].length + (report.left_out[name] ?? 0);
  const figure = ([name, [title, tone]]) =>
    h("div", { class: `figure tone-${total(name) ? tone : "idle"}` }, h("strong", {}, total(name).toLocaleString()), title);
  const section = ([name, [title, , none, columns]]) =>
    card(
      title,
      table(columns, report[name].slice(-MAX_ROWS).reverse(), none),
      total(name) > MAX_ROWS && remark(`The ${(total(name) - MAX_ROWS).toLocaleString()} oldest are left out.`),
    );
  return [
    remark("Failures and dropped starts from ", when(report.since), " to ", when(report.until), ". The rest stands now, however old."),
    report.paused && h("p", { class: "notice tone-marked" }, h("strong", {}, "Paused "), signed(report.paused)),
    h("div", { class: "figures" }, Object.entries(SECTIONS).map(figure)),
    Object.entries(SECTIONS).map(section),
  ];
}

export function open(root, query, signal) {
  const body = h("div", {});
  const since = () => new Date(Date.now() - (Number(query.hours) || 12) * 3_600_000).toISOString();
  const refresh = latest(() => get("report", { since: since() }, signal), (report) => fill(body, contents(report)));
  const { choice, fault } = filters(query, refresh);
  const printing = h("button", { type: "button", onclick: () => print() }, "Print");
  root.append(heading("Shift report", fault, choice("hours", "Since", HOURS, "12"), printing), body);
  return refresh;
}
