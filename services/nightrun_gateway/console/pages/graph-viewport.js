// Scrolls, drags and zooms a drawing.

import { h } from "../lib/dom.js";

/** @typedef {ReturnType<typeof import("./graph-drawing.js").drawing>} Drawing */

const LEGIBLE = 0.7;
const TREMBLE = 5;
// A graph opens on the first node that one of these finds.
const BEGINNINGS = [".is-subject:not(.is-box)", ".graph-node.tone-bad:not(.is-box)", ".graph-node:not(.is-box)", ".graph-node"];

export function viewport() {
  /** @type {Drawing | undefined} */
  let shown;
  let scale = 0; // Until the first drawing is shown.
  const element = h("div", { class: "graph-view", tabindex: 0, role: "group", "aria-label": "Graph. Arrows scroll, + and - zoom, 0 fits" });

  /** @param {number} to */
  function zoom(to) {
    if (!shown) return;
    const was = scale || to;
    scale = Math.min(2.5, Math.max(0.02, to));
    const [x, y] = [element.clientWidth / 2, element.clientHeight / 2];
    const [left, top] = [element.scrollLeft + x, element.scrollTop + y];
    shown.element.setAttribute("width", `${Math.floor(shown.width * scale)}`);
    shown.element.setAttribute("height", `${Math.floor(shown.height * scale)}`);
    element.scrollTo((left * scale) / was - x, (top * scale) / was - y);
  }
  /** @param {Drawing} drawing */
  const fitting = ({ width, height }) => Math.min(1.15, element.clientWidth / width, parseFloat(getComputedStyle(element).maxHeight) / height);
  /** @type {Partial<Record<string, () => void>>} */
  const moves = { "-": () => zoom(scale / 1.25), "+": () => zoom(scale * 1.25), 0: () => shown && zoom(fitting(shown)) };

  element.addEventListener("keydown", (event) => event.ctrlKey || event.metaKey || moves[event.key === "=" ? "+" : event.key]?.());
  let dragged = 0;
  element.addEventListener("pointerdown", () => (dragged = 0));
  element.addEventListener("pointermove", (event) => {
    if (event.buttons !== 1 || event.pointerType !== "mouse") return;
    dragged += Math.hypot(event.movementX, event.movementY);
    element.scrollBy(-event.movementX, -event.movementY);
  });
  // A node moves with the pointer, so a drag that begins on it ends as a click. A click by the keyboard has no `detail`.
  element.addEventListener("click", (event) => event.detail > 0 && dragged > TREMBLE && event.preventDefault());
  element.addEventListener("dragstart", (event) => event.preventDefault());
  element.addEventListener("wheel", (event) => {
    if (!event.ctrlKey) return;
    event.preventDefault();
    zoom(scale * Math.exp(-event.deltaY / 400));
  });

  /** @param {Drawing} drawing */
  function show(drawing) {
    const first = !shown;
    shown = drawing;
    element.replaceChildren(drawing.element);
    zoom(scale || Math.max(LEGIBLE, fitting(drawing)));
    if (first) begin();
  }

  // `scrollIntoView` would move the page too.
  function begin() {
    const node = BEGINNINGS.map((selector) => element.querySelector(selector)).find(Boolean)?.getBoundingClientRect();
    const view = element.getBoundingClientRect();
    if (node) element.scrollBy(node.x - view.x - (view.width - node.width) / 2, node.y - view.y - view.height / 3);
  }
  /** @param {string} text @param {string} label @param {string} key */
  const button = (text, label, key) => h("button", { type: "button", "aria-label": label, onclick: moves[key] }, text);
  return { element, show, buttons: [button("−", "Zoom out", "-"), button("+", "Zoom in", "+"), button("Fit", "Fit", "0")] };
}
