import { h } from "../lib/dom.js";
import { jobLink } from "../lib/widgets.js";

// How many are listed on the page of one global or calendar.
export const ALL_USERS = 500;

// `more` is the page that lists the rest.
/** @param {Api["Users"]} users @param {string | null} more @param {(name: string) => Child} draw */
export function userList({ total, names }, more, draw = jobLink) {
  const rest = total > names.length && `and ${(total - names.length).toLocaleString()} more`;
  const last = rest && h("li", { class: "quiet" }, more ? h("a", { href: more }, rest) : rest);
  return total > 0 && h("ul", { class: "name-list" }, names.map((name) => h("li", {}, draw(name))), last);
}
