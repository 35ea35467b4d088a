// Puts a part of a page on the clipboard, as text for a mail or a ticket.

/** @param {Node} node @returns {string} */
function textOf(node) {
  if (!(node instanceof HTMLElement)) return node.textContent ?? "";
  if (node.matches("button, [aria-hidden], thead")) return "";
  if (node instanceof HTMLTimeElement) return node.title;
  if (node instanceof HTMLTableRowElement) return rowOf(node);
  const inside = [...node.childNodes].map(textOf).join(node.matches(".figure") ? " " : "");
  if (node.matches("h2")) return `\n${inside.toUpperCase()}\n`;
  return node.matches("p, li, .figure, td > div") ? `${inside}\n` : inside;
}

// Each cell that says something has a line, with its heading.
/** @param {HTMLTableRowElement} row */
function rowOf(row) {
  const headings = row.closest("table")?.tHead?.rows[0].cells;
  const cells = [...row.cells].map((cell) => [headings?.[cell.cellIndex].textContent, textOf(cell).trim().replaceAll("\n", "\n    ")]);
  return `- ${cells.flatMap(([heading, text]) => (text ? `${heading}: ${text}` : [])).join("\n  ")}\n`;
}

// Returns whether the browser allowed it. `navigator.clipboard` is missing where the gateway is reached over plain HTTP.
/** @param {string} title @param {HTMLElement} element */
export function copy(title, element) {
  /** @param {ClipboardEvent} event */
  function put(event) {
    event.clipboardData?.setData("text/plain", `${title}\n${textOf(element)}`);
    event.preventDefault();
  }
  addEventListener("copy", put);
  const isDone = document.execCommand("copy");
  removeEventListener("copy", put);
  return isDone;
}
