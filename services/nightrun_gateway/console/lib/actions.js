// No command is sent but from this dialog, and none that has a what-if before that is on the screen.

import { isRefusal, post } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { field, optionsOf } from "./options.js";
import { showPreview } from "./preview.js";
import { changes, mayAct } from "./session.js";
import { notice, problem, say } from "./widgets.js";

/** @type {Set<string>} */
const WITHOUT_WHAT_IF = new Set(/** @satisfies {Verb[]} */ (["ack", "subscribe", "unsubscribe"]));
const TYPING = 500;

// `command` is the JSON of `POST commands`, and the type check knows its fields.
/** @type {(label: string, command: Draft) => Child} */
export const actionButton = commandButton;

// For a verb of the API's `actions`: "off-hold" shows as "Off hold".
/** @param {string} verb */
export const labelOf = (verb) => verb[0].toUpperCase() + verb.slice(1).replaceAll("-", " ");

// For a command that the gateway offered. A viewer gets no button.
/** @param {string} label @param {Fields} command */
export function commandButton(label, command) {
  if (!mayAct()) return null;
  return h("button", { type: "button", "data-key": JSON.stringify(command), onclick: () => ask(label, command) }, label);
}

const newId = () => `console-${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;

/** @param {string} label @param {Fields} command */
function titleOf(label, command) {
  const subject = command.from ?? command.job ?? command.order ?? command.unit ?? command.name ?? command.event;
  return subject && !label.includes(`${subject}`) ? `${label}: ${subject}` : label;
}

/** @param {string} label @param {Fields} command */
function ask(label, command) {
  const options = optionsOf(command);
  const preview = !WITHOUT_WHAT_IF.has(command.command) && h("section", { class: "preview", "aria-live": "polite" });
  const comment = h("input", { name: "comment", autocomplete: "off", autofocus: true, placeholder: "For the audit trail" });
  const fault = h("div", { role: "alert" });
  const confirm = h("button", { class: "primary" }, "Confirm");
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { "aria-labelledby": "action", onclose: tidy },
    h(
      "form",
      { onsubmit: send },
      h("h2", { id: "action" }, titleOf(label, command)),
      h("div", { oninput: () => look(TYPING) }, options.element),
      preview,
      h("div", { class: "fields" }, field("Comment", comment)),
      fault,
      h("footer", {}, cancel, confirm),
    ),
  );
  let looking = new AbortController();
  // Kept while the outcome is unknown, so that confirming again cannot act twice.
  let id = newId();

  // A live update may have replaced the button that opened the dialog.
  function tidy() {
    looking.abort();
    dialog.remove();
    if (document.activeElement !== document.body) return;
    const button = [...document.querySelectorAll("button")].find((each) => each.dataset.key === JSON.stringify(command));
    (button ?? byId("page")).focus({ preventScroll: true });
  }

  function look(after = 0) {
    if (!preview) return;
    looking.abort();
    looking = new AbortController();
    const { signal } = looking;
    id = newId();
    confirm.disabled = true;
    fill(fault);
    fill(preview, h("p", { class: "empty" }, "Working out what this would do…"));
    setTimeout(async () => {
      try {
        await showPreview(preview, options.read(), signal, () => (confirm.disabled = false));
      } catch (error) {
        const again = h("button", { type: "button", onclick: () => look() }, "Try again");
        if (!signal.aborted) fill(preview, problem(error), !isRefusal(error) && again);
      }
    }, after);
  }

  /** @param {Event} event */
  async function send(event) {
    event.preventDefault();
    confirm.disabled = true;
    const sent = looking;
    try {
      const reply = await post("commands", { ...options.read(), id, comment: comment.value.trim() || undefined });
      id = newId();
      const outcome = reply.accepted ? notice("good", "✓ Done", reply.message) : notice("bad", "✕ Refused", reply.message);
      if (reply.accepted) dialog.close();
      if (dialog.open) fill(fault, outcome);
      else say(outcome);
    } catch (error) {
      if (dialog.open) fill(fault, problem(error));
      else say(problem(error));
    }
    if (sent === looking) confirm.disabled = false;
    changes.dispatchEvent(new Event("acted"));
  }

  document.body.append(dialog);
  dialog.showModal();
  look();
}
