import { h } from "../lib/dom.js";
import { card, jobLink } from "../lib/widgets.js";

// Punctuation at the end belongs to the sentence.
const LINK = /(\bhttps?:\/\/(?:[^\s<>"()]|\([^\s<>"()]*\))*(?:[^\s<>"().,;:!?']|\([^\s<>"()]*\)))/i;

/** @param {string} url */
const link = (url) => (URL.canParse(url) ? h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, url) : url);

/** @param {string} text */
const linked = (text) => text.split(LINK).map((piece, place) => (place % 2 ? link(piece) : piece));

/** @param {string} job @param {Api["Runbook"]} book */
export function runbook(job, { runbook: address, runbook_from: addressFrom, notes, notes_from: notesFrom }) {
  /** @param {Child} content @param {string | null} from */
  const entry = (content, from) => h("p", { class: "runbook" }, content, from && from !== job && h("span", { class: "quiet" }, " (from ", jobLink(from), ")"));
  const first = address && entry(/^https?:\/\//i.test(address) ? link(address) : address, addressFrom);
  return Boolean(address || notes) && card("Runbook", first, notes && entry(linked(notes.trim()), notesFrom));
}
