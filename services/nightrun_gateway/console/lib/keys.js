import { isInside } from "./dom.js";
import { href } from "./links.js";

// `/` goes to the page's search field, or else to Tonight's. A digit opens the page in that place.
/** @param {string[]} pages */
export function listenForKeys(pages) {
  addEventListener("keydown", (event) => {
    const isBusy = isInside(event.target, "input, textarea, select") || document.querySelector("dialog[open]");
    if (isBusy || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "/") {
      event.preventDefault();
      const search = document.querySelector("main input[type=search]");
      if (search instanceof HTMLInputElement) {
        search.focus();
        search.select();
      } else location.hash = href("tonight", { focus: "search" });
    } else if (/^[1-9]$/.test(event.key) && pages[Number(event.key) - 1]) {
      location.hash = href(pages[Number(event.key) - 1]);
    }
  });
}
