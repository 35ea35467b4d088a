import { commandButton, labelOf } from "../lib/actions.js";
import { h } from "../lib/dom.js";
import { badge, chainLink, jobLink, table, when } from "../lib/widgets.js";

/** @param {Api["OrderReport"] | Api["StoppedOrder"]} order */
export function orderActions({ chain, id: order, actions }) {
  const buttons = actions?.map((command) => commandButton(labelOf(command.replace(/-order$/, "")), { command, chain, order }));
  return h("span", { class: "spaced" }, buttons);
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
  Message: (row) => h("span", { class: "prose" }, row.message),
  Actions: orderActions,
};

/** @param {Api["OrderReport"][]} orders */
export const orderTable = (orders) => table(ORDER, orders, "No order is under way.");
