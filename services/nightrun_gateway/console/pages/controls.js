// A page's heading and filters. A filter changes the URL in place, so the keyboard stays where it is.

import { messageOf } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { here, href } from "../lib/links.js";

/** @param {Child} title @param {Child[]} controls */
export const heading = (title, ...controls) =>
  h("div", { class: "page-bar" }, h("h1", {}, title), h("div", { class: "page-controls" }, controls));

/** @param {Child[]} text */
export const remark = (...text) => h("p", { class: "remark" }, text);

/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

// On a phone a table has no headings, so these cells say what they hold.
/** @param {string} label @param {Child} content */
export const labelled = (label, content) => content && [h("span", { class: "cell-label" }, label, " "), content];

// `draw` shows what `load` fetched, unless a later request has overtaken it. A slow load is followed by a rest,
// which bounds what an open page costs the gateway.
/**
 * @template Found
 * @param {() => Promise<Found>} load
 * @param {(found: Found) => void} draw
 * @returns {Refresh}
 */
export function latest(load, draw) {
  let asked = 0;
  return async () => {
    const [mine, began] = [++asked, performance.now()];
    const found = await load();
    if (mine === asked) draw(found);
    await new Promise((done) => setTimeout(done, Math.min(3 * (performance.now() - began), 15_000)));
  };
}

// Time passes even while nothing changes. The shell reports a gateway that does not answer.
/** @param {() => Promise<unknown>} refresh @param {AbortSignal} signal */
export function asTimePasses(refresh, signal) {
  const passing = setInterval(() => document.hidden || refresh().catch(() => {}), 15_000);
  signal.addEventListener("abort", () => clearInterval(passing));
}

/** @param {Query} query @param {Refresh} refresh */
export function filters(query, refresh) {
  const fault = h("span", { class: "fault tone-bad", role: "alert" });
  /** @param {Query} changes */
  function set(changes) {
    Object.assign(query, { before: undefined, offset: undefined }, changes);
    history.replaceState(null, "", href(here().page, query));
    fault.textContent = "";
    refresh().catch((error) => (fault.textContent = messageOf(error)));
  }
  return {
    fault,
    set,
    /** @param {string} name @param {string} label */
    search(name, label) {
      let typing = 0;
      /** @param {{ target: HTMLInputElement }} event */
      const oninput = ({ target }) => {
        clearTimeout(typing);
        typing = setTimeout(() => target.isConnected && set({ [name]: target.value.trim() }), 200);
      };
      return h("input", { type: "search", name, value: query[name], placeholder: label, "aria-label": label, oninput });
    },
    // `options` are pairs of value and text.
    /** @param {string} name @param {string} label @param {string[][]} options */
    choice(name, label, options, usual = "") {
      /** @param {string[]} pair */
      const option = ([value, text]) => h("option", { value, selected: value === (query[name] || usual) }, text);
      /** @type {Handler<HTMLSelectElement>} */
      const onchange = ({ target }) => set({ [name]: target.value });
      return h("label", {}, label, h("select", { name, onchange }, options.map(option)));
    },
  };
}

// Links for a list that is newest first. `before` is false on its last page.
/** @param {Query} query @param {number | false} before */
export function older(query, before) {
  /** @param {string} text @param {number | null} to */
  const link = (text, to) => h("a", { href: href(here().page, { ...query, before: to }) }, text);
  if (!query.before && !before) return null;
  return h("div", { class: "paging" }, query.before && link("← Newest", null), before && link("Older →", before));
}

// Links for a list with `size` to a page.
/** @param {Query} query @param {number} size @param {number} shown @param {number} total @param {string} noun */
export function paging(query, size, shown, total, noun) {
  const offset = Number(query.offset) || 0;
  /** @param {string} text @param {number} to */
  const link = (text, to) => h("a", { href: href(here().page, { ...query, offset: to > 0 ? to : null }) }, text);
  const place = shown > 0 && h("span", { class: "aside" }, `${offset + 1} to ${offset + shown} of ${total.toLocaleString()} ${noun}`);
  return h("div", { class: "paging" }, place, offset > 0 && link("← Previous", offset - size), offset + size < total && link("Next →", offset + size));
}
