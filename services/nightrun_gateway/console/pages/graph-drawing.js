// Draws what the gateway laid out. Statuses are painted onto the same elements, so nothing moves or loses focus.

import { isInTrouble, verdict } from "../lib/deadlines.js";
import { svg } from "../lib/dom.js";
import { href } from "../lib/links.js";
import { toneOf } from "../lib/widgets.js";
import { counted } from "./controls.js";
import { pathSign } from "./critical-path.js";

const HEAD = 46;
const MARGIN = 28;

/** @param {Api["Node"]} node @param {boolean} isSubject */
function nodeParts(node, isSubject) {
  const [x, y, width, height] = node.frame;
  const state = svg("text", { class: "state", x: x + 12, y: y + 36 });
  const aside = svg("text", { class: "beside", x: x + width - 10, y: y + 36 });
  const step = svg("text", { class: "step", x: x + 4, y: y - 4 });
  const risk = svg("text", { class: "risk", x: x + width - 4, y: y - 4 });
  const link = svg(
    node.job ? "a" : "g",
    { href: node.job && href("job", { name: node.job }), "data-job": node.job },
    svg("title", {}, node.id),
    svg("rect", { x, y, width, height: HEAD, rx: node.kind === "end" ? HEAD / 2 : 7 }),
    svg("text", { class: "name", x: x + 12, y: y + 19 }, node.label),
    state,
    aside,
    step,
    risk,
  );
  const frame = height > HEAD && svg("rect", { x, y, width, height, rx: 7 });
  /** @param {string | undefined} status @param {Api["DeadlineReport"] | undefined} deadline @param {number | undefined} orders */
  function paint(status, deadline, orders) {
    const { name: own, sign } = toneOf(status);
    const [tone, warning] = isInTrouble(deadline) ? verdict(deadline) : [own, ""];
    const name = own === "bad" ? own : tone;
    risk.textContent = warning;
    link.setAttribute("class", `graph-node is-${node.kind} tone-${name}${isSubject ? " is-subject" : ""}`);
    if (frame) frame.setAttribute("class", `graph-frame tone-${name}`);
    if (status) link.dataset.status = status;
    state.textContent = status ? `${sign} ${status}` : node.kind === "end" ? "■ end" : "? not defined here";
    const box = node.kind === "box" ? `box${node.hidden ? `, ${node.hidden} more` : ""}` : "";
    aside.textContent = orders ? `● ${counted(orders, "order")}` : box;
    link.setAttribute("aria-label", `${node.label} ${status ?? state.textContent} ${aside.textContent} ${warning}`.trim());
  }
  /** @param {number} place On the critical path, or -1. */
  function showStep(place) {
    link.toggleAttribute("data-critical", place >= 0);
    step.textContent = place >= 0 ? pathSign(place) : "";
  }
  return { node, link, frame, paint, showStep };
}

/** @param {Api["Graph"]} graph @param {string | undefined} subject */
export function drawing({ nodes, edges, width, height }, subject) {
  const parts = nodes.map((node) => nodeParts(node, node.id === subject));
  const lines = edges.map((edge) => {
    const { path: d, label_at: [x, y], is_label_beside: isBeside } = edge;
    const kind = /^(f|t|error)\b/.test(edge.label) ? " is-error tone-bad" : edge.label ? " is-other" : "";
    const path = svg("path", { d, "marker-end": "url(#graph-arrow)" });
    const words = isBeside ? [edge.label] : edge.label.split(", ");
    /** @param {string} text @param {number} at */
    const label = (text, at) => svg("text", { x, y: y - 13 * (words.length - 1 - at), "text-anchor": isBeside ? "start" : "middle" }, text);
    return svg("g", { class: `graph-edge${kind}` }, path, edge.label && words.map(label));
  });
  /** @param {string | null} id */
  function trace(id) {
    for (const [at, line] of lines.entries()) line.classList.toggle("is-traced", edges[at].source === id || edges[at].target === id);
  }
  for (const { node, link } of parts) {
    for (const event of ["pointerenter", "focus"]) link.addEventListener(event, () => trace(node.id));
    for (const event of ["pointerleave", "blur"]) link.addEventListener(event, () => trace(null));
  }
  const arrow = { id: "graph-arrow", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 8, markerHeight: 8, markerUnits: "userSpaceOnUse", orient: "auto" };
  const element = svg(
    "svg",
    { viewBox: `${-MARGIN} ${-MARGIN} ${width + 2 * MARGIN} ${height + 2 * MARGIN}` },
    svg("marker", arrow, svg("path", { d: "M0,0 L8,4 L0,8 z" })),
    parts.map((part) => part.frame),
    lines,
    parts.map((part) => part.link),
  );
  /** @param {Api["LiveGraph"]} live */
  function paint({ statuses, deadlines, orders_at: ordersAt }) {
    const [status, orders] = [new Map(Object.entries(statuses)), new Map(Object.entries(ordersAt))];
    const deadline = new Map(deadlines.map((each) => [each.job, each]));
    for (const { node, paint } of parts) paint(status.get(node.job ?? ""), deadline.get(node.job ?? ""), orders.get(node.id));
  }
  const boxes = new Map(nodes.map((node) => [node.id, node.box]));
  /** @param {string | null | undefined} id @returns {string[]} */
  const outwards = (id) => (id ? [id, ...outwards(boxes.get(id))] : []);
  // An arrow from or to a box stands for its members.
  /** @param {string[]} path */
  function showPath(path) {
    for (const part of parts) part.showStep(path.indexOf(part.node.id));
    const links = new Set(path.slice(1).flatMap((job, at) => outwards(path[at]).flatMap((from) => outwards(job).map((to) => `${from}\n${to}`))));
    for (const [at, line] of lines.entries()) line.classList.toggle("is-critical", links.has(`${edges[at].source}\n${edges[at].target}`));
  }
  return { element, paint, showPath, width: width + 2 * MARGIN, height: height + 2 * MARGIN };
}
