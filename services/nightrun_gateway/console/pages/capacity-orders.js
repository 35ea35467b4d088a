import { actionButton } from "../lib/actions.js";
import { h } from "../lib/dom.js";
import { badge, chainLink, jobLink, table, when } from "../lib/widgets.js";

export function orderActions({ chain, id: order, status }) {
  const [label, command] = ["SUSPENDED", "FAILURE"].includes(status) ? ["Resume", "resume-order"] : ["Suspend", "suspend-order"];
  const buttons = [actionButton(label, { command, chain, order }), actionButton("Cancel", { command: "cancel-order", chain, order })];
  return h("span", { class: "spaced" }, buttons);
}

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

export const orderTable = (orders) => table(ORDER, orders, "No order is under way.");
