// All of a job's runs and tries, a page at a time.

import { get } from "../lib/api.js";
import { h, keep } from "../lib/dom.js";
import { here, href } from "../lib/links.js";
import { part } from "../lib/part.js";
import { badge, stackedTable, took, when } from "../lib/widgets.js";

const LINES = 20;

/** @param {string} job @param {AbortSignal} signal @param {(line: Api["HistoryLine"]) => void} openLog @param {() => boolean} hasLog */
export function jobHistory(job, signal, openLog, hasLog) {
  /** @type {{ before?: number, before_try?: number }[]} */
  let cursors = [];
  const date = h("input", { type: "date", max: "9999-12-31", onchange: () => turnTo([]) });

  /** @param {typeof cursors} others */
  function turnTo(others) {
    cursors = others;
    list.refresh();
  }

  async function load() {
    const [depth, { run, try: number }] = [cursors.length, here().query];
    const cursor = cursors.at(-1);
    const page = await get("job/history", { job, date: date.value, limit: LINES, ...cursor }, signal);
    // A link without a try opens the run's last, which is on an earlier page if this one begins within the run.
    const open = page.lines.findIndex((line) => `${line.run}` === run && (number ? `${line.try}` === number : line.run !== cursor?.before));
    return { ...page, depth, open };
  }

  /** @param {Awaited<ReturnType<typeof load>>} page */
  function draw({ lines, has_more: hasMore, depth, open }) {
    /** @param {Api["HistoryLine"]} line */
    function link(line) {
      /** @param {Event} event */
      function onclick(event) {
        if (event instanceof MouseEvent && (event.ctrlKey || event.metaKey || event.shiftKey)) return;
        event.preventDefault();
        openLog(line);
      }
      const to = href("job", { name: job, run: line.run, try: line.try });
      const name = [`Run ${line.run}`, line.try && `, try ${line.try}`];
      return hasLog() ? h("a", { href: to, onclick, "aria-current": line === lines[open] && "true" }, name) : name;
    }
    /** @type {Columns<Api["HistoryLine"]>} */
    const columns = {
      Log: link,
      ...(lines.some((line) => line.item_number) && { Item: (line) => line.item_number && `${line.item_number}: ${(line.item ?? "").slice(0, 60)}` }),
      Status: (line) => badge(line.status),
      Date: (line) => h("time", {}, line.date),
      Started: (line) => when(line.start),
      Took: took,
      Exit: (line) => line.exit_code,
      Agent: (line) => line.agent,
      Note: (line) => line.message !== `exit code ${line.exit_code}` && h("span", { class: "quiet" }, line.message),
    };
    const last = lines.at(-1);
    const newer = () => turnTo(cursors.slice(0, depth - 1));
    const older = () => turnTo([...cursors.slice(0, depth), { before: last?.run, before_try: last?.try ?? 0 }]);
    return [
      stackedTable(columns, lines, date.value ? "It has no run for that date." : "It has not run yet."),
      (depth > 0 || hasMore) &&
        h("div", { class: "pager" }, h("button", { disabled: !depth, onclick: newer }, "Newer"), h("button", { disabled: !hasMore, onclick: older }, "Older")),
    ];
  }

  const list = part(load, draw, signal);
  return { element: keep(h("div", { class: "history" }, h("label", {}, "Business date ", date), list.element)), refresh: list.refresh };
}
