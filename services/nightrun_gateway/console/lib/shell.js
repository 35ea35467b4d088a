// What surrounds every page: who is signed in, the pause, and whether the page can be believed.

import { actionButton } from "./actions.js";
import { ApiError, request } from "./api.js";
import { byId, fill, h, keep } from "./dom.js";
import { forgetPlace, rememberPlace } from "./links.js";
import { changes, mayActEverywhere } from "./session.js";
import { problem, say, when } from "./widgets.js";
import { browserZone, chooseZone, installationZone, zoneChoice } from "./zone.js";

const [account, trouble, vitals, paused, main] = ["account", "trouble", "health", "paused", "page"].map(byId);
const THEMES = ["system", "light", "dark"];
const MOST_ROLES = 3;
const look = document.documentElement.dataset;
/** @type {string | undefined} */
let heard;

look.theme = localStorage.getItem("theme") ?? "system";

// Its height follows the window's width and the banners. What sticks to the top of a page has to stay below it.
const shell = byId("shell");
new ResizeObserver(() => document.documentElement.style.setProperty("--shell", `${shell.offsetHeight}px`)).observe(shell);

// Only a narrow window has this button.
const menu = byId("menu");
menu.addEventListener("click", () => (menu.ariaExpanded = `${menu.ariaExpanded !== "true"}`));
byId("pages").addEventListener("click", () => (menu.ariaExpanded = "false"));

/** @param {{ target: HTMLElement }} event */
function nextTheme({ target }) {
  look.theme = THEMES[(THEMES.indexOf(look.theme ?? "system") + 1) % THEMES.length];
  localStorage.setItem("theme", look.theme);
  target.textContent = `Theme: ${look.theme}`;
}

async function signOut() {
  await request("signout", {}, { method: "POST" }).catch((error) => say(problem(error)));
  changes.dispatchEvent(new Event("acted"));
}

/** @param {Tone} tone @param {string} title @param {Child[]} rest */
const banner = (tone, title, ...rest) => h("div", { class: `banner tone-${tone}` }, h("strong", {}, title), rest);
/** @param {string} key @param {string} label @param {Handler<HTMLElement>} onclick */
const plain = (key, label, onclick) => h("button", { type: "button", class: "plain", "data-key": key, onclick }, label);

/** @type {HTMLElement | undefined} */
let zones;

function zoneChooser() {
  /** @param {string} label @param {Child} options */
  const group = (label, options) => h("optgroup", { label }, options);
  /** @param {string} value */
  const option = (value, text = value) => h("option", { value, selected: value === zoneChoice() }, text);
  /** @param {{ target: HTMLSelectElement }} event */
  const onchange = ({ target }) => {
    chooseZone(target.value);
    changes.dispatchEvent(new Event("zone"));
  };
  const usual = [group("The installation's", option("installation", installationZone())), group("This browser's", option("browser", browserZone))];
  const others = group("Others", [...new Set(["UTC", ...Intl.supportedValuesOf("timeZone")])].map((name) => option(name)));
  return keep(h("label", { class: "quiet", "data-installation": installationZone() }, "Times in", h("select", { id: "zone", onchange }, usual, others)));
}

// The first finding is always in view. The others, and the cures, are a press away.
/** @param {Api["Health"]} health */
function findings({ is_live: isLive, findings: all }) {
  if (!all.length) return null;
  const isFault = all[0].level === "fault";
  const title = !isLive ? "✕ This page may be out of date" : isFault ? "✕ Fault" : "! Warning";
  const rest = h("span", { class: "quiet" }, all.length > 1 ? ` (and ${all.length - 1} more)` : " (what to do)");
  const cures = all.map(({ message, cure }) => h("li", {}, message, h("div", { class: "quiet" }, cure?.split("`").map((text, place) => (place % 2 ? h("code", {}, text) : text)))));
  const summary = h("summary", {}, h("strong", {}, title), ": ", all[0].message, rest);
  return h("details", { class: `banner tone-${isFault ? "bad" : "alert"}`, "data-key": "findings" }, summary, h("ul", {}, cures));
}

/** @param {Api["Me"]} me */
function roles({ everywhere, teams }) {
  const all = [everywhere, ...Object.entries(teams).map(([team, role]) => `${role} in ${team}`)].filter(Boolean);
  const shown = all.length > MOST_ROLES ? [...all.slice(0, MOST_ROLES - 1), `${all.length - MOST_ROLES + 1} more`] : all;
  return shown.map((text) => [" ", h("span", { class: "tag", title: all.join(", ") }, text)]);
}

/** @param {Api["Pulse"]} pulse */
export function showPulse({ me, paused: pause, health }) {
  heard = new Date().toISOString();
  main.classList.toggle("stale", !health.is_live);
  fill(vitals, findings(health));
  if (main.hidden) forgetPlace();
  main.hidden = false;
  fill(trouble);
  if (zones?.dataset.installation !== installationZone()) zones = zoneChooser();
  fill(
    account,
    !pause && mayActEverywhere() && actionButton("Pause", { command: "pause" }),
    zones,
    plain("theme", `Theme: ${look.theme}`, nextTheme),
    h("span", {}, me.name, roles(me)),
    plain("out", "Sign out", signOut),
  );
  const since = pause && h("span", {}, `by ${pause.by} at `, when(pause.at), pause.comment && `: ${pause.comment}`);
  const effect = h("span", { class: "quiet push" }, "Nothing new starts. Running jobs go on.");
  fill(paused, pause && banner("marked", "‖ Paused", since, effect, mayActEverywhere() && actionButton("Resume", { command: "resume" })));
}

/** @param {unknown} error */
export function showSilence(error) {
  main.classList.add("stale");
  fill(vitals);
  const title = error instanceof ApiError ? `✕ The gateway reports: ${error.message}` : "✕ The gateway does not answer";
  fill(trouble, banner("bad", title, h("span", {}, heard && ["This page is from ", when(heard), ". "], "Trying again.")));
}

export function showEnded() {
  if (!main.hidden) rememberPlace();
  main.hidden = true;
  document.querySelector("dialog")?.close();
  fill(account);
  fill(vitals);
  fill(paused);
  const how = h("a", { href: `../signin${location.hash}` }, "Sign in");
  fill(trouble, banner("alert", heard ? "! Your session has ended" : "! You are not signed in", how));
}
