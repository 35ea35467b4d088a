import { actionButton } from "../lib/actions.js";
import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { copy } from "../lib/plain-text.js";
import { badge, card, chainLink, jobLink, notice, say, subject, table, when } from "../lib/widgets.js";
import { STATUS_OF_MARK } from "../statuses.js";
import { orderActions } from "./capacity-orders.js";
import { counted, filters, heading, latest, remark } from "./controls.js";
import { NOTIFICATION } from "./notifications.js";

// Of each list, on the screen and until all are asked for. Print and Copy always have all.
const FIRST_ROWS = 200;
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
 * @returns {(report: Api["ShiftReport"], showAll: (() => void) | null) => { figure: Child, card: Child }}
 */
const section = (name, title, tone, whenEmpty, columns) => (report, showAll) => {
  /** @type {Api["ShiftReport"][Name][number][]} */
  const rows = report[name];
  const total = rows.length + (report.left_out[name] ?? 0);
  const shown = showAll ? rows.slice(-FIRST_ROWS) : rows;
  const button = showAll && shown.length < rows.length && [" ", h("button", { type: "button", onclick: showAll }, "Show all")];
  const more = total > shown.length && remark(`These are the newest ${shown.length.toLocaleString()} of ${total.toLocaleString()}.`, button);
  return {
    figure: h("div", { class: `figure tone-${total ? tone : "idle"}` }, h("strong", {}, total.toLocaleString()), title),
    card: card(title, more, table(columns, shown.toReversed(), whenEmpty)),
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
  section("orders", "Orders that need an operator", "bad", "No order has stopped.", {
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
    Actions: (row) => !row.through && !row.read_only && actionButton(`Off ${row.kind}`, { command: `off-${row.kind}`, job: row.job }),
  }),
];
const OVERRIDES = section("overrides", "Overridden for the next run", "marked", "", { Job: job, Keys: (row) => row.keys.join(", ") });

/** @param {Api["ShiftReport"]} report @param {(() => void) | null} showAll Null to draw every row. */
function contents(report, showAll) {
  const sections = [...SECTIONS, ...(report.overrides.length ? [OVERRIDES] : [])].map((draw) => draw(report, showAll));
  return [
    remark("Failures and dropped starts from ", when(report.since), " to ", when(report.until), ". The rest stands now, however old."),
    report.paused && h("p", { class: "notice tone-marked" }, h("strong", {}, "Paused "), signed(report.paused)),
    h("div", { class: "figures" }, sections.map((each) => each.figure)),
    sections.map((each) => each.card),
  ];
}

/** @type {Page} */
export function open(root, query, signal) {
  const body = h("div", { class: "stacked" });
  const since = () => new Date(Date.now() - (Number(query.hours) || 12) * 3_600_000).toISOString();
  /** @type {Api["ShiftReport"] | undefined} */
  let report;
  let [isWhole, isPrinting] = [false, false];
  function showAll() {
    isWhole = true;
    draw();
  }
  function draw() {
    if (report) fill(body, contents(report, isWhole || isPrinting ? null : showAll));
  }
  function copyAll() {
    if (!report) return;
    const isDone = copy("Shift report", h("div", {}, contents(report, null)));
    say(isDone ? notice("good", "✓ Copied", "The report is on the clipboard.") : notice("bad", "✕", "The browser did not allow it."));
  }
  for (const type of ["beforeprint", "afterprint"]) {
    addEventListener(type, () => {
      isPrinting = type === "beforeprint";
      draw();
    }, { signal });
  }
  const refresh = latest(
    () => get("report", { since: since(), actions: true }, signal),
    (found) => {
      report = found;
      draw();
    },
  );
  const { choice, fault } = filters(query, refresh);
  const printing = h("button", { type: "button", onclick: () => print() }, "Print");
  root.append(heading("Shift report", fault, choice("hours", "Since", HOURS, "12"), h("button", { type: "button", onclick: copyAll }, "Copy"), printing), body);
  return refresh;
}
