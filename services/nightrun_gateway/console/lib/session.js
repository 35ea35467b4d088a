/** @type {{ me: Api["Me"] | null }} */
export const session = { me: null };

const ACTORS = ["operator", "editor", "admin"];

// Where a team's member may not act, the API marks the row `read_only`.
export const mayAct = () => ACTORS.includes(session.me?.role ?? "");
export const mayActEverywhere = () => ACTORS.includes(session.me?.everywhere ?? "");
export const hasTeams = () => Object.keys(session.me?.teams ?? {}).length > 0;

// "pulse" follows each answer of the gateway. "acted" asks for one at once. "zone" says that the reader has chosen another.
export const changes = new EventTarget();
