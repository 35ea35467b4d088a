// Elements are built here alone, and text goes in as text nodes, so nothing that a user wrote can become markup.
// `fill` changes only what differs, so that selected text, focus, scroll bars, open details and typed input survive.

// What each element was last built with. Handlers are looked up here, so one that stays on the page gets the new ones.
/** @type {WeakMap<EventTarget, Record<string, unknown>>} */
const given = new WeakMap();
/** @type {WeakSet<Node>} */
const kept = new WeakSet();
// A new element and the one on the page that was made to look like it, in both directions.
/** @type {WeakMap<Node, Node>} */
const twins = new WeakMap();

/** @type {(child: Child) => Node[]} */
const flat = (child) =>
  Array.isArray(child) ? child.flatMap(flat) : child == null || child === false ? [] : [child instanceof Node ? child : new Text(`${child}`)];

/** @this {EventTarget} @param {Event} event */
function dispatch(event) {
  const handler = given.get(this)?.[`on${event.type}`];
  if (typeof handler === "function") handler(event);
}

/** @param {Element} element @param {Record<string, unknown>} attributes */
function listen(element, attributes) {
  given.set(element, attributes);
  for (const name in attributes) if (name.startsWith("on")) element.addEventListener(name.slice(2), dispatch);
}

/**
 * @type {<E extends HTMLElement | SVGElement>(element: E, attributes: Record<string, unknown>, children: Child[]) => E}
 */
function build(element, attributes, children) {
  listen(element, attributes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (!name.startsWith("on") && value !== false && value != null) element.setAttribute(name, value === true ? "" : `${value}`);
  }
  for (const node of flat(children)) element.append(node.isConnected ? keep(node) : node);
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

// For an element that its maker goes on using: `fill` puts that very element on the page, and leaves its inside alone.
/** @template {Node} N @param {N} node */
export function keep(node) {
  kept.add(node);
  return node;
}

/** @param {Node} node */
const kindOf = (node) => (node instanceof Element ? `${node.nodeName} ${node.getAttribute("data-key") ?? node.id}` : node.nodeName);

// These stand for one thing, so the focus or a tick in one must never pass to another.
/** @param {Node} node */
const isItem = (node) => node instanceof Element && node.matches(":is(tr, li, details, a, button, option, [role=listitem]):not([data-key], [id])");

/** @param {Node} node @returns {string} */
const firstText = (node) => (node.firstChild ? firstText(node.firstChild) : (node.textContent ?? ""));

/** @param {Node} node */
const firstLink = (node) => (node instanceof Element ? (node.closest("a") ?? node.querySelector("a"))?.getAttribute("href") : "");

// The ways to recognise a node, the surest first.
/** @type {((node: Node) => string | null | false)[]} */
const LIKENESSES = [
  (node) => node.textContent,
  (node) => node.hasChildNodes() && `${firstText(node)} ${firstLink(node)}`,
  (node) => !isItem(node) && node instanceof Element && node.getAttribute("class"),
  (node) => !(isItem(node) && node.textContent) && "",
];

// For each of `fresh`, the one of `present` that can stand for it.
/** @param {Node[]} present @param {Node[]} fresh */
function pair(present, fresh) {
  /** @type {Map<Node, Node>} */
  const pairs = new Map();
  const free = new Set(present.filter((node) => !kept.has(node)));
  let wanting = fresh.filter((node) => !kept.has(node));
  for (const likeness of LIKENESSES) {
    if (!free.size || !wanting.length) break;
    /** @param {Node} node */
    const signOf = (node) => {
      const sign = likeness(node);
      return typeof sign === "string" ? `${kindOf(node)}\n${sign}` : null;
    };
    const alike = Map.groupBy(free, signOf);
    alike.delete(null);
    for (const node of wanting) {
      const twin = alike.get(signOf(node))?.shift();
      if (twin && free.delete(twin)) pairs.set(node, twin);
    }
    wanting = wanting.filter((node) => !pairs.has(node));
  }
  return pairs;
}

/** @param {Text} node @param {string} text */
export function retype(node, text) {
  const was = node.data;
  if (was === text) return;
  const most = Math.min(was.length, text.length);
  let [head, tail] = [0, 0];
  while (head < most && was[head] === text[head]) head++;
  while (tail < most - head && was.at(-1 - tail) === text.at(-1 - tail)) tail++;
  node.replaceData(head, was.length - head - tail, text.slice(head, text.length - tail));
}

/** @param {HTMLElement | SVGElement} element @param {HTMLElement | SVGElement} fresh */
function restyle(element, fresh) {
  const [before, after] = [given.get(element) ?? {}, given.get(fresh) ?? {}];
  for (const name of new Set([...element.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    const isReaders = (name === "open" || name === "tabindex") && before[name] === after[name];
    if (isReaders || value === element.getAttribute(name)) continue;
    if (name === "style") element.style.cssText = fresh.style.cssText;
    else if (value === null) element.removeAttribute(name);
    else element.setAttribute(name, value);
  }
  // What the reader entered stands, until the page asks for something else.
  if (element instanceof HTMLInputElement) {
    if ("checked" in after) element.checked = Boolean(after.checked);
    if (before.value !== after.value && element !== document.activeElement) element.value = `${after.value ?? ""}`;
  }
  if (element instanceof HTMLOptionElement && before.selected !== after.selected) element.selected = Boolean(after.selected);
  listen(element, after);
}

/** @param {Node} node @param {Node} fresh */
function update(node, fresh) {
  if (node instanceof Text) return retype(node, fresh.textContent ?? "");
  twins.set(node, fresh).set(fresh, node);
  restyle(/** @type {HTMLElement} */ (node), /** @type {HTMLElement} */ (fresh));
  arrange(node, [...fresh.childNodes]);
}

/** @param {Node} parent @param {Node[]} fresh */
function arrange(parent, fresh) {
  const pairs = pair([...parent.childNodes], fresh);
  const wanted = new Set(fresh.map((node) => pairs.get(node) ?? node));
  for (const node of [...parent.childNodes]) if (!wanted.has(node)) node.remove();
  /** @type {Node | null} */
  let next = parent.firstChild;
  for (const node of wanted) {
    // A node that is moved loses the focus and the selection, so the others are moved round it.
    const stays = node === next || (node.parentNode === parent && inUse.some((each) => node.contains(each)) && isAfter(node, next));
    if (stays) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
  for (const [node, twin] of pairs) update(twin, node);
}

/** @param {Node} node @param {Node | null} other */
const isAfter = (node, other) => other !== null && (other.compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING) > 0;

/** @type {(Node | null)[]} */
let inUse = [];

// If what had the focus has gone, the keyboard goes on from its like, or else from the nearest thing that is left.
/** @param {Element} within @param {Element[]} path The element that had the focus, and those around it. */
function refocus(within, [lost, ...around]) {
  /** @param {Element} node */
  const identity = (node) => `${node.tagName} ${node.getAttribute("data-key") ?? node.getAttribute("href") ?? node.textContent}`;
  const like = [...within.querySelectorAll(lost.localName)].find((node) => identity(node) === identity(lost));
  const heir = like ?? around.find((node) => node.isConnected);
  if (!(heir instanceof HTMLElement || heir instanceof SVGElement)) return;
  if (heir.tabIndex < 0) heir.tabIndex = -1;
  heir.focus({ preventScroll: true });
}

/** @param {Element | null} element @returns {Element[]} */
const outwards = (element) => (element ? [element, ...outwards(element.parentElement)] : []);

// Makes `element` hold `children`. A child may be dropped for its like on the page, unless it is kept: see `keep`.
// An element that has been filled, or that is on the page already, is kept.
/** @param {HTMLElement} element @param {Child[]} children */
export function fill(element, ...children) {
  const twin = twins.get(element);
  const target = keep(!element.isConnected && twin instanceof HTMLElement && twins.get(twin) === element ? twin : element);
  const path = target.contains(document.activeElement) ? outwards(document.activeElement) : [];
  inUse = [document.activeElement, getSelection()?.anchorNode ?? null];
  arrange(target, flat(children).map((node) => (node.isConnected ? keep(node) : node)));
  if (path.length && !target.contains(document.activeElement)) refocus(target, path);
}

/** @param {string} name @param {BlobPart[]} parts */
export function saveAs(name, parts) {
  const url = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
  h("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
