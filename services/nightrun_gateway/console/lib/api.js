// A request needs both the session's cookie and its key. Sign-in hands the key over in the URL's fragment, and it is kept
// in storage, which no other origin can read, not even another port of this host.

import { takePlace } from "./links.js";
import { rezoned } from "./zone.js";

// The fields in which the services write sentences. What users wrote, such as a comment or a definition, is left as it is.
const SENTENCES = new Set(["message", "cause", "late", "waits_for", "detail", "last_error"]);
const USERS_OWN = new Set(["definition", "params"]);

const [, handedKey] = location.hash.match(/^#key=([0-9a-f]+)$/) ?? [];
if (handedKey) {
  localStorage.setItem("session key", handedKey);
  history.replaceState(null, "", location.pathname + takePlace());
}

export class ApiError extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// The gateway said no, so asking again would not help.
/** @param {unknown} error */
export const isRefusal = (error) => error instanceof ApiError && error.status < 500;

/** @param {unknown} error */
export const isSignedOut = (error) => error instanceof ApiError && error.status === 401;

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : `${error}`);

/** @param {Route} path @param {object} query @param {RequestInit} options */
export async function request(path, query = {}, options = {}) {
  const pairs = Object.entries(query).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  const given = pairs.filter(([, value]) => value != null && value !== "");
  const headers = { "Nightrun-Console": localStorage.getItem("session key") ?? "none", "Content-Type": "application/json" };
  const response = await fetch(`../api/v1/${path}?${new URLSearchParams(given)}`, { headers, ...options }).catch((error) => {
    if (error.name === "AbortError") throw error;
    throw new Error(`The gateway did not answer${path === "commands" ? ", so the outcome is unknown" : ""}.`);
  });
  if (response.ok) return response;
  const { detail } = await read(response).catch(() => ({ detail: response.statusText }));
  throw new ApiError(response.status, Array.isArray(detail) ? detail.map((fault) => fault.msg).join("; ") : detail);
}

/** @param {Record<string, unknown>} answer */
function rezone(answer) {
  for (const [key, value] of Object.entries(answer)) {
    if (typeof value === "string" && SENTENCES.has(key)) answer[key] = rezoned(value);
    else if (value && typeof value === "object" && !USERS_OWN.has(key)) rezone(/** @type {Record<string, unknown>} */ (value));
  }
}

/** @param {Response} response */
async function read(response) {
  const answer = await response.json();
  rezone({ answer });
  return answer;
}

/** @type {<R extends Route>(path: R, query: Params<"get", R>, signal: AbortSignal) => Promise<Answer<"get", R>>} */
export const get = async (path, query, signal) => read(await request(path, query, { signal }));

/**
 * @template {Route} R
 * @param {R} path
 * @param {Fields} body
 * @param {Params<"post", R>} [query]
 * @param {AbortSignal} [signal]
 * @returns {Promise<Answer<"post", R>>}
 */
export const post = async (path, body, query, signal) =>
  read(await request(path, query, { method: "POST", body: JSON.stringify(body), signal }));
