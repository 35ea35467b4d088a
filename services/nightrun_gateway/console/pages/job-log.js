import { isRefusal, isSignedOut, request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { problem } from "../lib/widgets.js";

const TAIL = 128 * 1024;
const EVERY = 700;

/** @param {string} job @param {AbortSignal} pageSignal */
export function logViewer(job, pageSignal) {
  const text = h("pre", { class: "log", tabindex: 0, "aria-label": "Output" });
  const [state, fault] = [h("span", { class: "quiet push" }), h("div", {})];
  const which = h("select", { "aria-label": "Try", onchange: follow });
  const stream = h("select", { "aria-label": "Stream", onchange: follow }, h("option", {}, "stdout"), h("option", {}, "stderr"));
  const none = h("p", { class: "empty" }, "Loading…");
  const viewer = h("div", { hidden: true }, h("div", { class: "toolbar" }, which, stream, state), fault, text);
  let following = new AbortController();
  /** @type {string | undefined} */
  let offered;

  // Returns whether earlier text had to go. None does while someone has scrolled up to read, within reason.
  /** @param {string} more */
  function add(more) {
    const isAtEnd = text.scrollHeight - text.scrollTop - text.clientHeight < 24;
    if (more) text.append(more);
    const isLong = text.textContent.length > (isAtEnd ? 2 : 16) * TAIL;
    if (isLong) text.textContent = text.textContent.slice(-TAIL);
    if (isAtEnd) text.scrollTop = text.scrollHeight;
    return isLong;
  }

  async function follow() {
    following.abort();
    following = new AbortController();
    const signal = AbortSignal.any([pageSignal, following.signal]);
    const [run, number] = which.value.split("/");
    const decoder = new TextDecoder();
    text.replaceChildren();
    for (let offset = 0, isCut = false, hasSkipped = false; !signal.aborted; ) {
      try {
        const response = await request("logs", { job, run, try: number, stream: stream.value, offset }, { signal });
        const [bytes, size] = [await response.arrayBuffer(), Number(response.headers.get("Nightrun-Size"))];
        fill(fault);
        if (size - offset > 2 * TAIL && !hasSkipped) {
          [offset, isCut, hasSkipped] = [size - TAIL, true, true];
          continue;
        }
        if (hasSkipped) text.replaceChildren();
        [offset, hasSkipped] = [Number(response.headers.get("Nightrun-Next")), false];
        const isOver = response.headers.get("Nightrun-Ended") === "1" && offset >= size;
        isCut = add(decoder.decode(bytes, { stream: !isOver })) || isCut;
        const length = `${size.toLocaleString()} bytes${isCut ? ", of which only the end is shown" : ""}`;
        state.textContent = `${isOver ? "Ended" : "Following"} · ${length}`;
        if (isOver) return;
      } catch (error) {
        if (signal.aborted) return;
        fill(fault, problem(error));
        if (isRefusal(error) && !isSignedOut(error)) return;
      }
      await new Promise((done) => setTimeout(done, EVERY));
    }
  }

  // Takes the job's tries, newest first. It moves on to a new one, unless an older one was chosen.
  /** @param {Api["TryReport"][]} tries */
  function offer(tries) {
    const started = tries.filter((each) => each.start);
    const keys = started.map((each) => `${each.run}/${each.try}`);
    none.textContent = "It has started no process yet.";
    if (keys.join() === offered) return tries;
    offered = keys.join();
    const [before, wasLatest] = [which.value, which.selectedIndex <= 0];
    which.replaceChildren(...started.map((each, place) => h("option", { value: keys[place] }, `Run ${each.run}, try ${each.try}`)));
    if (!wasLatest && keys.includes(before)) which.value = before;
    [none.hidden, viewer.hidden] = [keys.length > 0, !keys.length];
    if (keys.length && which.value !== before) follow();
    return tries;
  }

  return { element: h("div", {}, none, viewer), offer };
}
