// Ticks several jobs for one action. A table puts `tickBox` in each row, and a bar appears while any is ticked.

import { MOST_JOBS_AT_ONCE as MOST } from "../statuses.js";
import { actionButton } from "./actions.js";
import { fill, h } from "./dom.js";
import { mayAct } from "./session.js";

/** @type {Set<string>} */
const selected = new Set();
const bar = h("section", { class: "selection", "aria-label": "Selected jobs", hidden: true });
document.body.append(bar);

/** @returns {HTMLInputElement[]} */
const boxes = () => [.../** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll("input[data-select]"))];

/** @param {string[]} jobs */
function select(jobs) {
  selected.clear();
  for (const job of jobs) if (selected.size < MOST) selected.add(job);
  draw();
}

function draw() {
  const jobs = [...selected];
  for (const box of boxes()) box.checked = selected.has(box.dataset.select ?? "");
  bar.hidden = !jobs.length;
  const about = () => h("ul", { class: "chosen", "aria-label": "Jobs", tabindex: 0 }, jobs.map((job) => h("li", {}, job)));
  const all = () => select([...jobs, ...boxes().map((box) => box.dataset.select ?? "")]);
  fill(
    bar,
    h("span", { role: "status" }, h("strong", {}, `${jobs.length} selected`), jobs.length < MOST ? ` of at most ${MOST}` : ", which is the most"),
    actionButton(`Act on ${jobs.length} job${jobs.length === 1 ? "" : "s"}`, { command: "each", jobs }, { about, onAccepted: () => select([]) }),
    h("button", { type: "button", onclick: all }, "Select all shown"),
    h("button", { type: "button", onclick: () => select([]) }, "Clear"),
  );
}

/** @param {string} job */
export function tickBox(job) {
  /** @type {Handler<HTMLInputElement>} */
  const onchange = ({ target }) => select(target.checked ? [...selected, job] : [...selected].filter((each) => each !== job));
  const names = { "data-key": job, "data-select": job, "aria-label": `Select ${job}` };
  return mayAct() && h("input", { type: "checkbox", checked: selected.has(job), onchange, ...names });
}

addEventListener("hashchange", () => select([]));
