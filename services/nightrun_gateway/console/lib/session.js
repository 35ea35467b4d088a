/** @type {{ me: Api["Me"] | null }} */
export const session = { me: null };

export const mayAct = () => session.me?.role === "operator" || session.me?.role === "admin";

// "pulse" follows each answer of the gateway. "acted" asks for one at once. "zone" says that the reader has chosen another.
export const changes = new EventTarget();
