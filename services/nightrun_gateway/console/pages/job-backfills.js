import { actionButton } from "../lib/actions.js";
import { h } from "../lib/dom.js";
import { card, table } from "../lib/widgets.js";

export const BACKFILLS = 3;

/** @param {Api["BackfillReport"]} row */
function actions({ job, status, end, date }) {
  if (end) return null;
  const isStopped = status === "FAILURE" || status === "SUSPENDED";
  return [
    isStopped && actionButton("Resume backfill", { command: "resume-backfill", job }),
    isStopped && actionButton(`Skip ${date}`, { command: "resume-backfill", job, skip_date: true }),
    actionButton("Cancel backfill", { command: "cancel-backfill", job }),
  ];
}

/** @type {Columns<Api["BackfillReport"]>} */
const COLUMNS = {
  Dates: (row) => `${row.first} to ${row.last}`,
  Done: (row) => `${row.done} of ${row.total}${row.skipped ? ` (${row.skipped} skipped)` : ""}`,
  At: (row) => row.date,
  Status: (row) => [row.status, row.message && h("div", { class: "quiet" }, row.message)],
  By: (row) => row.by,
  Actions: actions,
};

/** @param {Api["BackfillReport"][]} rows */
export function backfills(rows) {
  return rows.length > 0 && card("Backfills", table(COLUMNS, rows, ""));
}
