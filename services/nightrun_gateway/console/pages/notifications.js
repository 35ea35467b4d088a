import { actionButton } from "../lib/actions.js";
import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { badge, card, stackedTable, subject, when } from "../lib/widgets.js";
import { counted, filters, heading, latest, older } from "./controls.js";

const PAGE = 50;
/** @type {Api["NotificationType"][]} */
const TYPES = ["ERROR", "WARNING", "RECOVERED", "SUCCESS"];

/** @param {Query} query */
function selector({ type, before }) {
  const parts = [TYPES.some((each) => each === type) && `type = '${type}'`, Number(before) && `id < ${Number(before)}`];
  return parts.filter(Boolean).join(" AND ");
}

// It names them, so it takes none that a filter hides or that comes while its dialog is open.
/** @param {Api["Notification"][]} shown */
function acknowledgeAll(shown) {
  const rows = shown.filter((row) => !("acknowledged" in row));
  const about = () => [
    h("p", {}, `This takes the ${counted(rows.length, "notification")} that the page shows as unacknowledged, and no other.`),
    h("ul", { class: "chosen", tabindex: 0 }, rows.map(({ type, job, reason }) => h("li", {}, `${type} ${job ?? ""}: ${reason}`))),
  ];
  return rows.length > 0 && actionButton("Acknowledge all shown", { command: "ack", ids: rows.map(({ id }) => id) }, { about });
}

/** @param {Api["Notification"] | Api["AcknowledgedNotification"]} row */
function acknowledgement(row) {
  if (!("acknowledged" in row)) return actionButton("Acknowledge", { command: "ack", ids: [row.id] });
  const { by, at, comment } = row.acknowledged;
  return h("span", { class: "aside" }, `✓ Acknowledged by ${by}, `, when(at), comment && `: ${comment}`);
}

/** @type {Columns<Api["Notification"]>} */
export const NOTIFICATION = {
  Time: (row) => when(row.time),
  Type: (row) => badge(row.type),
  Job: subject,
  Reason: (row) => row.reason,
  Message: (row) => h("span", { class: "prose" }, row.message),
  "Seen to": acknowledgement,
};

/** @param {Api["ChannelReport"]} channel */
function health({ kind, backlog, last_error_at: failed, last_success: worked }) {
  const failing = failed && (!worked || new Date(failed) > new Date(worked));
  const [tone, text] = !kind ? ["bad", "✕ not defined"] : failing ? ["bad", "✕ failing"] : backlog ? ["waiting", "◷ sending"] : ["good", "✓ clear"];
  return h("span", { class: `badge tone-${tone}` }, text);
}

/** @type {Columns<Api["ChannelReport"]>} */
const CHANNEL = {
  Channel: (row) => row.channel,
  State: health,
  Kind: (row) => row.kind,
  Backlog: (row) => [row.backlog, row.oldest && [", since ", when(row.oldest)]],
  Delivered: (row) => row.delivered,
  Rejected: (row) => row.rejected,
  "Last success": (row) => when(row.last_success),
  "Last error": (row) => row.last_error && h("span", { class: "prose" }, when(row.last_error_at), " ", row.last_error),
};

/** @type {Page} */
export function open(root, query, signal) {
  const [body, all] = [h("div", {}), h("span", {})];
  const asked = () => ({ selector: selector(query), search: query.search, unacknowledged: query.show === "open", limit: PAGE + 1 });
  const refresh = latest(
    () => Promise.all([get("notifications", asked(), signal), get("channels", {}, signal)]),
    ([found, channels]) => {
      const rows = found.reverse().slice(0, PAGE);
      const none = query.search || query.type || query.show ? "No notification matches." : "Nothing has been raised.";
      fill(all, acknowledgeAll(rows));
      fill(
        body,
        h("section", { class: "card" }, stackedTable(NOTIFICATION, rows, none), older(query, found.length > PAGE && rows[PAGE - 1].id)),
        card("Channels", stackedTable(CHANNEL, channels, "No channel is defined.")),
      );
    },
  );
  const { search, choice, fault } = filters(query, refresh);
  const bar = heading(
    "Notifications",
    fault,
    search("search", "Job, reason or message"),
    choice("type", "Type", [["", "Any"], ...TYPES.map((type) => [type, type])]),
    choice("show", "Show", [["", "All"], ["open", "Unacknowledged"]]),
    all,
  );
  root.append(bar, body);
  return refresh;
}
