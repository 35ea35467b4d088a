// Reads what a job wrote for a terminal. Colours and emphasis are kept, and other codes are dropped.
// No code can hide or overwrite text: a lone carriage return begins a new line, and every colour is one that can be read.

// biome-ignore-start lint/suspicious/noControlCharactersInRegex: they are the subject
const CODE = /\x1b(?:\[([0-?]*)[ -/]*([@-~])|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])/g;
const UNFINISHED = /(?:\x1b(?:\[[0-?]{0,99}[ -/]?|\][^\x07\x1b\n]{0,2000}\x1b?|[ -/])?|\r{1,9})$/;
const CONTROL = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: they are the subject
const COLOURS = ["grey", "red", "green", "yellow", "blue", "magenta", "cyan", ""];

/** @typedef {{ ink?: string, paper?: string, bold?: boolean, underline?: boolean }} Look */
/** @typedef {{ text: string, look: string }} Piece `look` is a list of classes. */

/** @param {number[]} levels Of red, green and blue. */
function nearest(levels) {
  const [low, high] = [Math.min(...levels), Math.max(...levels)];
  if (high - low <= high / 4) return "grey";
  return COLOURS[levels.reduce((sum, level, bit) => sum + (level > (low + high) / 2 ? 1 << bit : 0), 0)];
}

// Takes the arguments of a colour from the palette of 256, or from the 16 million.
/** @param {number[]} codes */
function extended(codes) {
  if (codes.shift() === 2) return nearest(codes.splice(0, 3));
  const number = codes.shift() ?? 7;
  if (number < 16) return COLOURS[number % 8];
  return number > 231 ? "grey" : nearest([36, 6, 1].map((unit) => Math.floor((number - 16) / unit) % 6));
}

/** @param {Look} before @param {string} parameters */
function restyled(before, parameters) {
  let look = { ...before };
  const codes = parameters.replaceAll("::", ":").split(/[;:]/).map(Number);
  for (let code = codes.shift(); code !== undefined; code = codes.shift()) {
    const [tens, units] = [Math.floor(code / 10), code % 10];
    if (code === 0) look = {};
    else if (code === 1 || code === 22) look.bold = code === 1;
    else if (code === 4 || code === 24) look.underline = code === 4;
    else if (code === 58) extended(codes);
    else if (tens === 3 || tens === 9) look.ink = code === 38 ? extended(codes) : COLOURS[units];
    else if (tens === 4 || tens === 10) look.paper = code === 48 ? extended(codes) : COLOURS[units];
  }
  return look;
}

// Returns a function that takes one stream's bytes in turn. A character or a code may be split between two calls.
export function terminal() {
  const decoder = new TextDecoder();
  /** @type {Look} */
  let look = {};
  let held = "";

  /** @param {BufferSource} bytes @param {boolean} isLast @returns {Piece[]} */
  return (bytes, isLast) => {
    const all = held + decoder.decode(bytes, { stream: !isLast });
    held = isLast ? "" : (all.slice(-2100).match(UNFINISHED)?.[0] ?? "");
    const whole = all.slice(0, all.length - held.length);
    /** @type {Piece[]} */
    const pieces = [];
    let from = 0;
    /** @param {number} to */
    function take(to) {
      const text = whole.slice(from, to).replace(/\r+\n?/g, "\n").replace(CONTROL, "");
      const classes = [look.ink && `ink-${look.ink}`, look.paper && `paper-${look.paper}`, look.bold && "bold", look.underline && "underline"];
      if (text) pieces.push({ text, look: classes.filter(Boolean).join(" ") });
    }
    for (const code of whole.matchAll(CODE)) {
      take(code.index);
      from = code.index + code[0].length;
      if (code[2] === "m") look = restyled(look, code[1]);
    }
    take(whole.length);
    return pieces;
  };
}
