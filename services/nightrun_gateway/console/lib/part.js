import { isRefusal } from "./api.js";
import { fill, h, keep } from "./dom.js";
import { problem } from "./widgets.js";

const REST = 3;

// A part of a page that loads by itself, so that it holds up no other. It is drawn only when its data has changed.
// After each load it rests for a multiple of the time taken, which bounds what an open page costs the gateway.
/**
 * @template Data
 * @param {() => Promise<Data>} load
 * @param {(data: Data) => Child} draw
 * @param {AbortSignal} signal
 */
export function part(load, draw, signal) {
  const element = keep(h("div", {}, h("p", { class: "empty" }, "Loading…")));
  let [isBusy, isWanted, shown] = [false, false, ""];

  async function refresh() {
    isWanted = true;
    if (isBusy) return;
    for (isBusy = true; isWanted && !signal.aborted; ) {
      isWanted = false;
      const began = performance.now();
      try {
        const data = await load();
        if (JSON.stringify(data) !== shown) fill(element, draw(data));
        shown = JSON.stringify(data);
      } catch (error) {
        fill(element, problem(error));
        shown = "";
        if (!isRefusal(error)) setTimeout(refresh, 3000);
      }
      await new Promise((done) => setTimeout(done, Math.min(REST * (performance.now() - began), 15000)));
    }
    isBusy = false;
  }

  return { element, refresh };
}
