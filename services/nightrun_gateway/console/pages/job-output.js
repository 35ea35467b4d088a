// Reads a try's output from the gateway: a part of it, or all of it for a search or a download.

import { request } from "../lib/api.js";
import { saveAs } from "../lib/dom.js";
import { terminal } from "../lib/terminal.js";

const [MATCHES, AROUND] = [1000, 300];
const LONGEST_LINE = 1024 * 1024;
const LARGEST_DOWNLOAD = 1024 ** 3;

/** @typedef {{ job: string, run: number, try: number | null, stream: string }} Source */

/** @param {Source} source @param {{ offset?: number, length?: number }} range @param {AbortSignal} signal */
export async function read(source, range, signal) {
  const response = await request("logs", { ...source, ...range }, { signal });
  const [size, next, ended] = ["Size", "Next", "Ended"].map((name) => Number(response.headers.get(`Nightrun-${name}`)));
  return { bytes: await response.arrayBuffer(), size, next, hasEnded: ended === 1 };
}

// All that had been written when it began.
/** @param {Source} source @param {(share: number) => void} progress @param {AbortSignal} signal */
async function* whole(source, progress, signal) {
  for (let offset = 0, end = Infinity, isLast = false; !isLast; ) {
    const { bytes, size, next } = await read(source, { offset }, signal);
    end = Math.min(end, size);
    [isLast, offset] = [next >= end || next === offset, next];
    progress(isLast ? 1 : offset / end);
    yield { bytes, isLast, size: end };
  }
}

/** @param {Source} source @param {(share: number) => void} progress @param {AbortSignal} signal */
export async function download(source, progress, signal) {
  const parts = [];
  for await (const { bytes, size } of whole(source, progress, signal)) {
    if (size > LARGEST_DOWNLOAD) throw new Error("This log has more than 1 GiB. Fetch it with `nightrun logs`.");
    parts.push(new Blob([bytes]));
  }
  saveAs(`${source.job}.${source.run}.${source.try}.${source.stream}.log`, parts);
}

// The lines that hold `wanted`, in any case. It counts all of them, and keeps the first.
/** @param {Source} source @param {string} wanted @param {(share: number) => void} progress @param {AbortSignal} signal */
export async function search(source, wanted, progress, signal) {
  const pattern = new RegExp(wanted.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
  const decode = terminal();
  const found = [];
  let [rest, number, count, counted] = ["", 1, 0, 0];
  for await (const { bytes, isLast } of whole(source, progress, signal)) {
    const lines = (rest + decode(bytes, isLast).map((piece) => piece.text).join("")).split("\n");
    rest = lines[lines.length - 1];
    // An endless line is searched as far as it has come, and only its end is carried over.
    const isEndless = rest.length > LONGEST_LINE;
    for (const [place, line] of (isLast || isEndless ? lines : lines.slice(0, -1)).entries()) {
      const match = pattern.exec(line);
      if (!match || counted === number + place) continue;
      counted = number + place;
      if (++count > MATCHES) continue;
      const [from, to] = [match.index, match.index + match[0].length];
      const before = (from > AROUND ? "…" : "") + line.slice(Math.max(0, from - AROUND), from);
      found.push({ number: counted, before, match: match[0], after: line.slice(to, to + AROUND) + (line.length > to + AROUND ? "…" : "") });
    }
    number += lines.length - 1;
    if (isEndless) rest = rest.slice(-wanted.length - AROUND);
  }
  return { found, count };
}
