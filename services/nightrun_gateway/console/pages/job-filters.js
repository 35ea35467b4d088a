// The filters by team, box, application and group, which every list of jobs shares.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { hasTeams } from "../lib/session.js";

const TYPING = 150;

// The part of a page's query that the API takes for these filters. A team's member sees the team's jobs, or else `all`.
/** @param {Query} query */
export const jobFilter = ({ box, application, job_group, all }) => ({ box, application, job_group, mine: (hasTeams() && !all) || undefined });

// The shell reports a gateway that does not answer, and a field works without its completions.
/** @param {string | undefined} box @param {AbortSignal} signal */
const known = (box, signal) => get("filters", { box }, signal).catch(() => null);

// A field that completes the names of boxes.
/** @param {string} label @param {Query} query @param {(changes: Query) => void} set @param {AbortSignal} signal */
export function boxField(label, query, set, signal) {
  const boxes = h("datalist", { id: "boxes" });
  let typing = 0;
  /** @param {string} text */
  async function complete(text) {
    const found = await known(text, signal);
    if (found && text === input.value) fill(boxes, found.boxes.map((value) => h("option", { value })));
  }
  function oninput() {
    clearTimeout(typing);
    typing = setTimeout(() => {
      if (signal.aborted) return;
      set({ box: input.value.trim() });
      complete(input.value);
    }, TYPING);
  }
  /** @type {HTMLInputElement} */
  const input = h("input", {
    class: "box-field",
    list: "boxes",
    value: query.box,
    placeholder: label,
    "aria-label": label,
    autocomplete: "off",
    oninput,
    onfocus: () => complete(input.value),
  });
  return [input, boxes];
}

// An estate that has no applications, or no groups, gets no control for them.
/** @param {Query} query @param {(changes: Query) => void} set @param {AbortSignal} signal */
export function jobFilters(query, set, signal) {
  const values = known("", signal);
  /** @param {string} name @param {string} label @param {"applications" | "groups"} kind */
  function choice(name, label, kind) {
    const select = h("select", { name, "aria-label": label, onchange: ({ target }) => set({ [name]: target.value }) });
    const element = h("label", { class: "job-filter" }, label, select);
    /** @param {string[]} offered */
    function offer(offered) {
      const chosen = query[name] ?? "";
      const all = [...new Set(["", ...offered, chosen])];
      select.replaceChildren(...all.map((value) => h("option", { value, selected: value === chosen }, value || "all")));
      element.hidden = all.length === 1;
    }
    offer([]);
    values.then((found) => found && offer(found[kind]));
    return element;
  }
  const all = h("input", { type: "checkbox", checked: Boolean(query.all), onchange: ({ target }) => set({ all: target.checked ? "1" : "" }) });
  const others = hasTeams() && h("label", {}, all, "Other teams' jobs too");
  return [boxField("In box", query, set, signal), choice("application", "Application", "applications"), choice("job_group", "Group", "groups"), others];
}
