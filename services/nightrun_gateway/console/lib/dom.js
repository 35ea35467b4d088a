// Elements are built here alone, and text goes in as text nodes, so nothing that a user wrote can become markup.

/** @type {(child: Child) => (Node | string)[]} */
const flat = (child) =>
  Array.isArray(child) ? child.flatMap(flat) : child == null || child === false ? [] : [typeof child === "number" ? `${child}` : child];

/**
 * @type {<E extends HTMLElement | SVGElement>(element: E, attributes: Record<string, unknown>, children: Child[]) => E}
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : `${value}`);
  }
  element.append(...flat(children));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes<HTMLElementTagNameMap[Tag]>} attributes
 * @param {Child[]} children
 */
export const h = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes<SVGElementTagNameMap[Tag]>} attributes
 * @param {Child[]} children
 */
export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// An element of index.html.
/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`The page has no element ${id}.`);
  return element;
}

/** @param {EventTarget | null} target @param {string} selector */
export const isInside = (target, selector) => target instanceof Element && target.closest(selector) !== null;

// Replaces what an element holds, unless nothing changed, and keeps the keyboard and the scroll bars where they were.
/** @param {HTMLElement} element @param {Child[]} children */
export function fill(element, ...children) {
  const fresh = build(/** @type {HTMLElement} */ (element.cloneNode(false)), {}, children);
  if (fresh.isEqualNode(element)) return;
  /** @param {Element} node */
  const identity = (node) => `${node.tagName} ${node.getAttribute("data-key") ?? node.getAttribute("href") ?? node.textContent}`;
  const active = document.activeElement;
  const focused = active && element.contains(active) && identity(active);
  const scrollers = () => [...element.querySelectorAll(".table, .reasons, .source")];
  const scrolled = scrollers().map((each) => [each.scrollLeft, each.scrollTop]);
  element.replaceChildren(...fresh.childNodes);
  for (const [place, each] of scrollers().entries()) {
    const [left, top] = scrolled[place] ?? [];
    if (left || top) each.scrollTo(left, top);
  }
  if (focused) {
    /** @type {NodeListOf<HTMLElement | SVGElement>} */
    const candidates = element.querySelectorAll("a, button, input, select, summary, [tabindex]");
    [...candidates].find((node) => identity(node) === focused)?.focus({ preventScroll: true });
  }
}
