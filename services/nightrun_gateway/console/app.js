// Shows the page that the URL names. A page is a module whose `open(root, query, signal)` builds it in `root` and
// returns a function that brings it up to date. That is called at once, and whenever something has changed.

import { get, isRefusal, isSignedOut } from "./lib/api.js";
import { byId, fill, h, isInside } from "./lib/dom.js";
import { listenForKeys } from "./lib/keys.js";
import { here, href } from "./lib/links.js";
import { changes, session } from "./lib/session.js";
import { showEnded, showPulse, showSilence } from "./lib/shell.js";
import { problem, tick } from "./lib/widgets.js";
import { learnZone } from "./lib/zone.js";

const PAGES = {
  tonight: "Tonight",
  timeline: "Timeline",
  graph: "Graphs",
  capacity: "Capacity",
  notifications: "Notifications",
  report: "Shift report",
  audit: "Audit",
  grid: "Results",
  globals: "Globals",
  calendars: "Calendars",
};
const OTHERS = { job: "Job", deadlines: "Deadlines" };
const PATIENCE = 5000;

const main = byId("page");
let leave = new AbortController();
/** @type {string | undefined} */
let version;
let isPressed = false;

/** @param {string} page @returns {Promise<{ open: Page }>} */
const load = (page) => import(`./pages/${page}.js`);

/** @param {AbortSignal} signal */
function next(signal) {
  return new Promise((done) => changes.addEventListener("pulse", done, { once: true, signal }));
}

async function beat() {
  try {
    const pulse = await get("pulse", {}, AbortSignal.timeout(PATIENCE));
    session.me = pulse.me;
    version = pulse.version;
    learnZone(pulse.zone);
    showPulse(pulse);
    tick();
    changes.dispatchEvent(new Event("pulse"));
  } catch (error) {
    version = undefined;
    if (!isSignedOut(error)) return showSilence(error);
    session.me = null;
    showEnded();
  }
}

async function keepBeating() {
  for (;;) {
    await beat();
    await new Promise((done) => {
      function wake() {
        changes.removeEventListener("acted", wake);
        done(null);
      }
      changes.addEventListener("acted", wake);
      setTimeout(wake, 1000);
    });
  }
}

async function show() {
  leave.abort();
  leave = new AbortController();
  const { signal } = leave;
  /** @type {Record<string, string>} */
  const titles = { ...PAGES, ...OTHERS };
  const { page: asked, query } = here();
  const page = Object.hasOwn(titles, asked) ? asked : "tonight";
  const subject = ["job", "graph"].includes(page) && (query.name ?? query.job ?? query.chain);
  document.title = [subject, titles[page], "Nightrun"].filter(Boolean).join(" · ");
  /** @param {[string, string]} page */
  const link = ([name, title]) => h("a", { href: href(name), "aria-current": name === page && "page" }, title);
  fill(byId("pages"), Object.entries(PAGES).map(link));

  const [fault, root] = [h("div", { role: "alert" }), h("div", {})];
  const hadFocus = main.contains(document.activeElement);
  main.replaceChildren(fault, root);
  if (hadFocus) main.focus({ preventScroll: true });
  scrollTo(0, 0);

  load(page).catch(() => {});
  if (!session.me) await next(signal);
  /** @type {Refresh | undefined} */
  let refresh;
  for (let seen; !signal.aborted; await next(signal)) {
    // A button that is replaced between press and release gets no click.
    if (refresh && (version === seen || isPressed || document.hidden)) continue;
    try {
      seen = version;
      refresh ??= (await load(page)).open(root, query, signal);
      await refresh();
      fill(fault);
    } catch (error) {
      fill(fault, problem(error));
      if (!isRefusal(error) || isSignedOut(error)) seen = undefined;
    }
  }
}

byId("skip").addEventListener("click", (event) => {
  event.preventDefault();
  main.focus();
});
addEventListener("pointerdown", (event) => (isPressed = event.button === 0 && !isInside(event.target, "select")));
for (const end of ["pointerup", "pointercancel", "blur"]) addEventListener(end, () => (isPressed = false));
addEventListener("hashchange", show);
changes.addEventListener("zone", show);
listenForKeys(Object.keys(PAGES));
show();
keepBeating();
// A browser never retries a module that it failed to fetch, so all are fetched while the gateway is known to answer.
setTimeout(() => Promise.allSettled(Object.keys({ ...PAGES, ...OTHERS }).map(load)), 1500);
