import { actionButton, commandButton, labelOf } from "../lib/actions.js";
import { h } from "../lib/dom.js";
import { badge, chainLink, jobLink, stackedTable, when } from "../lib/widgets.js";

/** @param {Api["OrderReport"] | Api["StoppedOrder"]} row */
export function orderActions(row) {
  const { chain, id: order, actions } = row;
  const pending = "pending" in row && row.pending;
  /** @param {string} verb */
  const label = (verb) => (pending && verb === "resume-order" ? `Undo ${pending.kind}` : labelOf(verb.replace(/-order$/, "")));
  // The step goes with an answer, so that it cannot answer a later question than the one that was read.
  const answer = () => commandButton("Confirm", { command: "confirm-order", chain, order, step: row.step }, { about: () => h("p", { class: "prose" }, `Order ${order} ${row.message}`) });
  const buttons = actions?.map((command) => (command === "confirm-order" ? answer() : commandButton(label(command), { command, chain, order })));
  return h("span", { class: "spaced" }, buttons);
}

/** @param {string} chain */
export const sendOrder = (chain) => actionButton("Send an order", { command: "order", chain });

/** @param {Api["OrderReport"]} order */
function note({ pending, message }) {
  if (!pending) return message;
  const { kind, by, at, comment } = pending;
  const asked = [` when its step ends. Asked by ${by} at `, when(at), comment && `: ${comment}`];
  return [h("span", { class: "badge tone-marked" }, `‖ Will be ${kind === "cancel" ? "canceled" : "suspended"}`), asked];
}

/** @type {Columns<Api["OrderReport"]>} */
const ORDER = {
  Chain: (row) => chainLink(row.chain),
  Order: (row) => row.id,
  Status: (row) => (row.status === "WAITING" ? h("span", { class: "badge tone-waiting" }, "◷ WAITING") : badge(row.status)),
  Step: (row) => row.step,
  Date: (row) => row.date,
  "Waits for": (row) => row.job && jobLink(row.job),
  Since: (row) => when(row.start),
  Message: (row) => h("span", { class: "prose" }, note(row)),
  Actions: orderActions,
};

/** @param {Api["OrderReport"][]} orders */
export const orderTable = (orders) => stackedTable(ORDER, orders, "No order is under way.");

/** @type {Columns<Api["NoticeReport"]>} */
const NOTICE = {
  Board: (row) => row.board,
  Notice: (row) => row.notice,
  Posted: (row) => (row.posted_at ? [when(row.posted_at), ` by ${row.posted_by}`] : "not yet"),
  Expires: (row) => row.expires_at && when(row.expires_at),
  "Orders waiting": (row) => `${row.waiting}`,
  Actions: ({ board, notice, posted_at }) =>
    posted_at ? commandButton("Delete", { command: "delete-notice", board, notice }) : commandButton("Post", { command: "post-notice", board, notice }),
};

/** @param {Api["NoticeReport"][]} notices */
export const noticeTable = (notices) => stackedTable(NOTICE, notices, "No notice is posted or awaited.");
