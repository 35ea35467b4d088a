// One try's output: the one that the URL names, or else the last of the run that the job's status is about.

import { get, isRefusal, isSignedOut } from "../lib/api.js";
import { fill, h, keep } from "../lib/dom.js";
import { here, href } from "../lib/links.js";
import { part } from "../lib/part.js";
import { terminal } from "../lib/terminal.js";
import { badge, notice, problem, when } from "../lib/widgets.js";
import { download, read, search } from "./job-output.js";

const TAIL = 128 * 1024;
const EVERY = 700;

/** @typedef {import("./job-output.js").Source} Source */

/** @param {string} job @param {AbortSignal} pageSignal @param {() => void} onChoice */
export function logViewer(job, pageSignal, onChoice) {
  const text = h("pre", { class: "log", tabindex: 0, "aria-label": "Output" });
  const matches = h("pre", { class: "log matches", tabindex: 0, "aria-label": "Matching lines", hidden: true });
  const [state, work, fault] = [h("span", { class: "quiet" }), h("span", { class: "quiet", role: "status" }), h("div", {})];
  const stream = h("select", { "aria-label": "Stream", onchange: chooseStream }, h("option", {}, "stdout"), h("option", {}, "stderr"));
  const wanted = h("input", { type: "search", "aria-label": "Search the log", placeholder: "Search the whole log", oninput: (event) => event.target.value || find() });
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    find();
  };
  const tools = [stream, wanted, h("button", {}, "Search"), h("button", { type: "button", onclick: save }, "Download")];
  const viewer = h("div", { hidden: true }, h("form", { class: "log-tools", onsubmit }, tools), fault, text, matches, h("p", { class: "log-state" }, state, work));
  let [following, searching] = [new AbortController(), new AbortController()];
  /** @type {Api["JobDetail"] | undefined} */
  let detail;
  /** @type {Api["HistoryLine"] | undefined} */
  let shown;
  let [followed, length] = ["", 0];

  /** @returns {Source} */
  const source = () => ({ job, run: shown?.run ?? 0, try: shown?.try ?? null, stream: stream.value });
  /** @param {string} doing */
  const progress = (doing) => (/** @type {number} */ share) => fill(work, `${doing}… ${Math.floor(share * 100)}%`);

  // Returns whether earlier text had to go. None does while someone has scrolled up to read, within reason.
  /** @param {import("../lib/terminal.js").Piece[]} pieces */
  function add(pieces) {
    const isAtEnd = text.scrollHeight - text.scrollTop - text.clientHeight < 24;
    for (const piece of pieces) {
      text.append(piece.look ? h("span", { class: piece.look }, piece.text) : piece.text);
      length += piece.text.length;
    }
    const isLong = length > (isAtEnd ? 2 : 16) * TAIL;
    for (let first = text.firstChild; isLong && first && length > TAIL; first = text.firstChild) {
      const own = first.textContent ?? "";
      const gone = Math.min(own.length, length - TAIL);
      if (gone < own.length) first.textContent = own.slice(gone);
      else first.remove();
      length -= gone;
    }
    if (isAtEnd) text.scrollTop = text.scrollHeight;
    return isLong;
  }

  // Unless the reader has chosen, a failure opens on its errors, and an empty stream gives way to one that has something.
  /** @param {number[]} sizes */
  function bestStream([stdout, stderr]) {
    const asked = here().query.stream;
    if (asked === "stdout" || asked === "stderr") return asked;
    return stderr > 0 && (shown?.has_failed || !stdout) ? "stderr" : "stdout";
  }

  async function follow() {
    following.abort();
    following = new AbortController();
    const signal = AbortSignal.any([pageSignal, following.signal]);
    let [decode, open, offset, isCut] = [terminal(), "", 0, false];
    text.replaceChildren();
    text.dataset.empty = "Loading…";
    fill(state);
    while (!signal.aborted) {
      try {
        // One stream that cannot be read must not hide the other.
        const both = await Promise.allSettled(["stdout", "stderr"].map((each) => read({ ...source(), stream: each }, { length: 0 }, signal)));
        signal.throwIfAborted();
        const sizes = both.map((each) => (each.status === "fulfilled" ? each.value.size : 0));
        stream.value = bestStream(sizes);
        const [own, other] = [stream.selectedIndex, 1 - stream.selectedIndex];
        if (both[own].status === "rejected") throw both[own].reason;
        const isBehind = sizes[own] - (open === stream.value ? offset : 0) > 2 * TAIL;
        if (open !== stream.value || isBehind) {
          if (open !== stream.value) find();
          [decode, open, offset, isCut, length] = [terminal(), stream.value, isBehind ? sizes[own] - TAIL : 0, isBehind, 0];
          text.replaceChildren();
        }
        const { bytes, size, next, hasEnded } = await read(source(), { offset }, signal);
        const isOver = hasEnded && next >= size;
        offset = next;
        fill(fault);
        isCut = add(decode(bytes, isOver)) || isCut;
        text.dataset.empty = `Nothing on ${open}${isOver ? "" : " yet"}`;
        const elsewhere = sizes[other] > 0 && ` · ${stream.options[other].value} has ${sizes[other].toLocaleString()} bytes`;
        fill(state, `${isOver ? "Ended" : "Following"} · ${size.toLocaleString()} bytes`, isCut && ", of which only the end is shown", elsewhere);
        if (isOver) return;
      } catch (error) {
        if (signal.aborted) return;
        fill(fault, problem(error));
        text.dataset.empty = "";
        if (isRefusal(error) && !isSignedOut(error)) return;
      }
      await new Promise((done) => setTimeout(done, EVERY));
    }
  }

  async function find() {
    searching.abort();
    searching = new AbortController();
    const signal = AbortSignal.any([pageSignal, searching.signal]);
    [text.hidden, matches.hidden] = [Boolean(wanted.value), !wanted.value];
    matches.replaceChildren();
    fill(work, wanted.value && "Searching…");
    if (!wanted.value) return text.scrollTo(0, text.scrollHeight);
    try {
      const { found, count } = await search(source(), wanted.value, progress("Searching"), signal);
      fill(matches, found.map((line) => [h("span", { class: "quiet" }, `${line.number}: `), line.before, h("mark", {}, line.match), line.after, "\n"]));
      const summary = count === 1 ? "1 line matches" : `${count.toLocaleString()} lines match`;
      fill(work, summary, count > found.length && `, and the first ${found.length.toLocaleString()} are shown`);
    } catch (error) {
      if (!signal.aborted) fill(work, problem(error));
    }
  }

  async function save() {
    try {
      await download(source(), progress("Downloading"), pageSignal);
      fill(work, "Downloaded");
    } catch (error) {
      fill(work, problem(error));
    }
  }

  // Changes the URL without opening the page anew.
  /** @param {Query | object} choice */
  function choose(choice) {
    history.pushState(null, "", href("job", { name: job, ...choice }));
    title.refresh();
    onChoice();
  }

  function chooseStream() {
    choose({ run: shown?.run, try: shown?.try, stream: stream.value });
    followed = keyOf(shown);
    follow();
  }

  /** @param {Api["HistoryLine"] | undefined} line */
  const keyOf = (line) => (line?.has_log ? JSON.stringify([line.run, line.try, here().query.stream ?? line.has_failed]) : "");

  async function load() {
    const { query } = here();
    const run = query.run ? Number(query.run) : detail?.run;
    const number = Number(query.try) || undefined;
    const upTo = number ? { before: run ?? undefined, before_try: number + 1 } : {};
    const [line] = run ? (await get("job/history", { job, run, limit: 1, ...upTo }, pageSignal)).lines : [];
    shown = number && line?.try !== number ? undefined : line;
    viewer.hidden = !shown?.has_log;
    if (keyOf(shown) !== followed) {
      followed = keyOf(shown);
      if (followed) follow();
      else following.abort();
    }
    return { line: shown, asked: query.run, latest: detail?.run, status: detail?.status };
  }

  /** @param {Awaited<ReturnType<typeof load>>} data */
  function describe({ line, asked, latest, status }) {
    const back = h("a", { href: href("job", { name: job }) }, "Show the latest");
    if (!line && asked) return notice("alert", "Not found.", `This job's history has no such try of run ${asked}. `, back);
    if (!line) return h("p", { class: "empty" }, `It is ${status}, and has no current run. Any earlier runs are in its history.`);
    const name = h("strong", {}, `Run ${line.run}`, line.item_number && `, item ${line.item_number} (${(line.item ?? "").slice(0, 60)})`, line.try && `, try ${line.try}`);
    const isList = !line.has_log && line.try && line.start;
    return [
      (line.whole ?? line.run) !== latest && notice("marked", "Not the current run.", back),
      h("p", { class: "log-title" }, name, badge(line.status), line.date && h("span", {}, `for ${line.date}`), line.start && h("span", {}, "started ", when(line.start))),
      isList && h("p", { class: "empty" }, "Each item has its own output, in the history. ", line.message),
      !line.has_log && !isList && h("p", { class: "empty" }, `It ${line.end ? "started no process" : "has started no process yet"}`, line.message ? `: ${line.message}` : "."),
    ];
  }

  const title = part(load, describe, pageSignal);
  const element = keep(h("div", {}, title.element, viewer));
  return {
    element,
    /** @param {Api["JobDetail"]} now */
    refresh(now) {
      detail = now;
      title.refresh();
    },
    /** @param {Api["HistoryLine"]} line */
    open(line) {
      choose({ run: line.run, try: line.try });
      element.parentElement?.scrollIntoView({ block: "nearest" });
    },
  };
}
