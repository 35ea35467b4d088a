import { actionButton } from "../lib/actions.js";
import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { href } from "../lib/links.js";
import { mayAct } from "../lib/session.js";
import { named, table, when } from "../lib/widgets.js";
import { filters, heading, labelled, latest, paging } from "./controls.js";
import { ALL_USERS, userList } from "./users.js";

const PAGE = 100;

/** @param {boolean} isAlone @returns {Columns<Api["GlobalUse"]>} */
const columns = (isAlone) => ({
  Name: ({ name }) => h("a", { href: href("globals", { name }) }, named(name)),
  Value: ({ value }) => (value === null ? h("span", { class: "badge tone-alert" }, "! not set") : h("code", { class: "value" }, value)),
  Set: ({ set_at, set_by }) => labelled("set", set_at && [when(set_at), ` by ${set_by}`]),
  "Used by": ({ name, jobs }) => labelled("used by", userList(jobs, isAlone ? null : href("globals", { name })) || "no job"),
  Actions: ({ name, value, read_only: isReadOnly }) =>
    !isReadOnly &&
    h(
      "div",
      { class: "buttons" },
      actionButton("Set", { command: "set", name, value: value ?? undefined }),
      value !== null && actionButton("Unset", { command: "unset", name }),
    ),
});

function newGlobal() {
  const button = h("span", {});
  /** @param {string} name */
  const offer = (name) => fill(button, name ? actionButton("Add", { command: "set", name }) : h("button", { disabled: true }, "Add"));
  const label = "Name of a new global";
  offer("");
  return [h("input", { placeholder: label, "aria-label": label, autocomplete: "off", oninput: ({ target }) => offer(target.value.trim()) }), button];
}

/** @type {Page} */
export function open(root, query, signal) {
  const body = h("section", { class: "card records" });
  const { name } = query;
  const refresh = latest(
    () => get("globals/uses", { name, search: query.search, limit: PAGE, offset: query.offset, users: name ? ALL_USERS : null }, signal),
    ({ globals, total }) =>
      fill(body, table(columns(Boolean(name)), globals, "No global found."), total > PAGE && paging(query, PAGE, globals.length, total, "globals")),
  );
  const { search, fault } = filters(query, refresh);
  const list = [fault, search("search", "Name or value"), mayAct() && newGlobal()];
  root.append(name ? heading([h("a", { href: href("globals") }, "Globals"), " / ", named(name)]) : heading("Globals", list), body);
  return refresh;
}
