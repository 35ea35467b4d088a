import { get, messageOf, request } from "../lib/api.js";
import { fill, h, saveAs } from "../lib/dom.js";
import { jobLink, stackedTable, when } from "../lib/widgets.js";
import { zone } from "../lib/zone.js";
import { filters, heading, latest, older } from "./controls.js";

const PAGE = 50;
const LONGEST = 300;

/** @param {string} text */
const cut = (text) => (text.length > LONGEST ? `${text.slice(0, LONGEST)}…` : text);
/** @param {unknown} value */
const isGiven = (value) => value != null && value !== false && (typeof value !== "object" || Object.keys(value).length > 0);

/** @param {Api["AuditEntry"]} entry */
function details({ fields }) {
  const given = Object.entries(fields ?? {}).filter(([name, value]) => !["command", "job", "comment"].includes(name) && isGiven(value));
  return cut(given.map(([name, value]) => `${name}=${typeof value === "string" ? value : JSON.stringify(value)}`).join(" "));
}

/** @param {Api["AuditEntry"]} entry */
function outcome({ accepted }) {
  const [tone, text] = accepted == null ? ["waiting", "◷ undecided"] : accepted ? ["good", "✓ accepted"] : ["bad", "✕ refused"];
  return h("span", { class: `badge tone-${tone}` }, text);
}

/** @type {Columns<Api["AuditEntry"]>} */
const COLUMNS = {
  Time: (row) => when(row.at),
  Who: (row) => row.actor,
  Command: (row) => [
    h("strong", {}, row.command),
    " ",
    row.job && (/[*?[]/.test(row.job) ? row.job : jobLink(row.job)),
    " ",
    h("span", { class: "aside prose" }, details(row)),
  ],
  Comment: (row) => h("span", { class: "prose" }, row.comment),
  Outcome: outcome,
  Reply: (row) => h("span", { class: "aside prose" }, cut(row.message ?? "")),
};

/** @type {Page} */
export function open(root, query, signal) {
  const body = h("section", { class: "card" });
  const wanted = () => ({ job: query.job, actor: query.actor, since: query.since, until: query.until, zone: zone() });
  const refresh = latest(
    () => get("audit", { limit: PAGE + 1, before: query.before, ...wanted() }, signal),
    (found) => {
      const rows = found.slice(0, PAGE);
      fill(body, stackedTable(COLUMNS, rows, "No command found."), older(query, found.length > PAGE && rows[PAGE - 1].position));
    },
  );
  const { search, fault } = filters(query, refresh);
  async function download() {
    try {
      const csv = await (await request("audit", { format: "csv", ...wanted() }, { signal })).blob();
      // The mark tells a spreadsheet that the file is UTF-8.
      saveAs("audit.csv", ["\ufeff", csv]);
    } catch (error) {
      fault.textContent = messageOf(error);
    }
  }
  root.append(
    heading(
      "Audit trail",
      fault,
      search("job", "Job (exact name)"),
      search("actor", "Who (exact name)"),
      search("since", "Since (18:00, 2d)"),
      search("until", "Until (2030-12-31)"),
      h("button", { type: "button", onclick: download }, "Download CSV"),
    ),
    body,
  );
  return refresh;
}
