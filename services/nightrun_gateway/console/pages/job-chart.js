import { h, svg } from "../lib/dom.js";
import { duration, seconds, toneOf } from "../lib/widgets.js";
import { inFull } from "../lib/zone.js";

const [WIDTH, TOP, BASE, LEFT] = [480, 16, 96, 70];

// `results` come newest first. A failure has its sign above its bar.
/** @param {Api["JobResult"][]} results */
export function chart(results) {
  if (!results.length) return h("p", { class: "empty" }, "No run has ended yet.");
  const runs = results.toReversed().map((run) => ({ ...run, length: seconds(run.start, run.end) }));
  const lengths = runs.map((run) => run.length).sort((one, other) => one - other);
  const longest = Math.max(...lengths, 0.1);
  const step = (WIDTH - LEFT) / Math.max(runs.length, 16);
  const bars = runs.map(({ run, status, start, length }, place) => {
    const { name, sign } = toneOf(status);
    const [x, height] = [LEFT + place * step, Math.max(2, ((BASE - TOP) * length) / longest)];
    return svg(
      "g",
      { class: `tone-${name}` },
      svg("title", {}, `Run ${run}, ${inFull(start)}: ${status} after ${duration(length)}`),
      svg("rect", { x: x + step * 0.15, y: BASE - height, width: step * 0.7, height, rx: 2 }),
      status !== "SUCCESS" && svg("text", { x: x + step / 2, y: BASE - height - 4, "text-anchor": "middle" }, sign),
    );
  });
  /** @param {number} y @param {string} label */
  const rule = (y, label) => [
    svg("line", { x1: LEFT, x2: WIDTH, y1: y, y2: y }),
    svg("text", { x: LEFT - 6, y: y + 4, "text-anchor": "end" }, label),
  ];
  const median = duration((lengths[(lengths.length - 1) >> 1] + lengths[lengths.length >> 1]) / 2);
  const summary = runs.length > 1 ? `The last ${runs.length} runs, oldest first. Median ${median}.` : `One run, of ${median}.`;
  const frame = { class: "chart", viewBox: `0 0 ${WIDTH} ${BASE + 8}`, role: "img", "aria-label": summary };
  return [svg("svg", frame, rule(TOP, duration(longest)), rule(BASE, "0"), bars), h("p", { class: "empty" }, summary)];
}
