import { actionButton, commandButton, labelOf } from "../lib/actions.js";
import { h } from "../lib/dom.js";
import { badge, chainLink, jobLink, stackedTable, when } from "../lib/widgets.js";

/** @param {Api["OrderReport"] | Api["StoppedOrder"]} row */
export function orderActions(row) {
  const { chain, id: order, actions } = row;
  const pending = "pending" in row && row.pending;
  /** @param {string} verb */
  const label = (verb) => (pending && verb === "resume-order" ? `Undo ${pending.kind}` : labelOf(verb.replace(/-order$/, "")));
  const buttons = actions?.map((command) => commandButton(label(command), { command, chain, order }));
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
