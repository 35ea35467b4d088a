// No command is sent but from this dialog, and none that has a what-if before that is on the screen.

import { isRefusal, post } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { field, optionsOf } from "./options.js";
import { account, keepPreviewing } from "./preview.js";
import { changes, mayAct } from "./session.js";
import { notice, problem, say } from "./widgets.js";

/** @type {Set<string>} */
const WITHOUT_WHAT_IF = new Set(/** @satisfies {Verb[]} */ (["ack", "subscribe", "unsubscribe"]));
const TYPING = 500;

// `command` is the JSON of `POST commands`, and the type check knows its fields.
/** @type {(label: string, command: Draft, extras?: Extras) => Child} */
export const actionButton = commandButton;

// For a verb of the API's `actions`: "off-hold" shows as "Off hold".
/** @param {string} verb */
export const labelOf = (verb) => verb[0].toUpperCase() + verb.slice(1).replaceAll("-", " ");

/**
 * @typedef {object} Extras
 * @property {() => Child} [about] What the dialog shows under its title.
 * @property {() => void} [onAccepted]
 */

// For a command that the gateway offered. A viewer gets no button.
/** @param {string} label @param {Fields} command @param {Extras} [extras] */
export function commandButton(label, command, extras = {}) {
  if (!mayAct()) return null;
  /** @type {Handler<HTMLButtonElement>} */
  const onclick = ({ target }) => ask(label, command, target, extras);
  return h("button", { type: "button", "data-key": JSON.stringify(command), onclick }, label);
}

const newId = () => `console-${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;

/** @param {string} label @param {Fields} command */
function titleOf(label, command) {
  const subject = command.from ?? command.job ?? command.order ?? command.chain ?? command.board ?? command.unit ?? command.name ?? command.event;
  return subject && !label.includes(`${subject}`) ? `${label}: ${subject}` : label;
}

// Gives a function that puts the focus back on `element` or, if that has gone, on the nearest thing that was around it.
/** @param {HTMLElement} element */
function wayBackTo(element) {
  const path = [element];
  for (let around = element.parentElement; around && around !== document.body; around = around.parentElement) path.push(around);
  return () => {
    const heir = path.find((each) => each.checkVisibility()) ?? byId("page");
    if (heir.tabIndex < 0) heir.tabIndex = -1;
    heir.focus({ preventScroll: true });
  };
}

/** @param {string} label @param {Fields} command @param {HTMLElement} opener @param {Extras} extras */
function ask(label, command, opener, { about, onAccepted }) {
  const [options, goBack, open] = [optionsOf(command), wayBackTo(opener), new AbortController()];
  const preview = !WITHOUT_WHAT_IF.has(command.command) && h("section", { class: "preview", "aria-live": "polite" });
  const comment = h("input", { name: "comment", autocomplete: "off", autofocus: true, placeholder: "For the audit trail" });
  const inputs = h(
    "fieldset",
    {},
    about?.(),
    h("div", { oninput: () => look(TYPING) }, options.element),
    preview,
    h("div", { class: "fields" }, field("Comment", comment)),
  );
  const fault = h("div", { role: "alert" });
  const confirm = h("button", { class: "primary" }, "Confirm");
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { "aria-labelledby": "action", onclose: tidy },
    h("form", { onsubmit: send }, h("h2", { id: "action" }, titleOf(label, command)), inputs, fault, h("footer", {}, cancel, confirm)),
  );
  let looking = new AbortController();
  // The command as it is on the screen. It is null while there is nothing to confirm.
  /** @type {Fields | null} */
  let shown = command;
  // Until it is answered, only this very command can be sent. Its id keeps it from acting twice.
  /** @type {Fields | null} */
  let unanswered = null;

  function tidy() {
    looking.abort();
    open.abort();
    dialog.remove();
    goBack();
  }

  /** @param {Fields | null} previewed */
  function offer(previewed) {
    shown = previewed;
    confirm.disabled = !previewed;
  }

  function look(after = 0) {
    if (!preview) return offer(command);
    looking.abort();
    looking = new AbortController();
    offer(null);
    keepPreviewing(preview, options.read, offer, after, looking.signal);
  }

  /** @param {Child} outcome */
  const tell = (outcome) => (dialog.open ? fill(fault, outcome) : say(h("div", {}, outcome)));

  /** @param {Child} outcome */
  function refused(outcome) {
    unanswered = null;
    inputs.disabled = false;
    cancel.textContent = "Cancel";
    tell(outcome);
    if (!dialog.open) return;
    comment.focus();
    look();
  }

  /** @param {string} message */
  function accepted(message) {
    onAccepted?.();
    // An account of several jobs stays until it has been read.
    if (message.includes("\n")) {
      inputs.remove();
      confirm.remove();
      cancel.textContent = "Close";
      cancel.focus();
    } else dialog.close();
    tell(account("good", "✓ Done", message));
  }

  /** @param {Event} event */
  async function send(event) {
    event.preventDefault();
    const isRepeat = unanswered !== null;
    unanswered ??= shown && { ...shown, id: newId(), comment: comment.value.trim() || undefined };
    if (!unanswered) return;
    looking.abort();
    fill(fault);
    inputs.disabled = confirm.disabled = true;
    cancel.textContent = "Close";
    try {
      const { accepted: isAccepted, message } = await post("commands", unanswered);
      if (isAccepted) accepted(message);
      else refused(account("bad", "✕ Refused", message));
    } catch (error) {
      // That a repeat is turned away says nothing of what became of the first.
      if (isRefusal(error) && !isRepeat) refused(problem(error));
      else {
        tell([problem(error), dialog.open && notice("alert", "! It may have acted.", "Confirm again to find out. It will not act twice.")]);
        confirm.disabled = false;
        confirm.focus();
      }
    }
    changes.dispatchEvent(new Event("acted"));
  }

  for (const leaving of ["hashchange", "popstate"]) addEventListener(leaving, () => dialog.close(), { signal: open.signal });
  document.body.append(dialog);
  dialog.showModal();
  look();
}
