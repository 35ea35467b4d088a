/** @type {{ me: Api["Me"] | null }} */
export const session = { me: null };

export const mayAct = () => ["operator", "editor", "admin"].includes(session.me?.role);

// "pulse" follows each answer of the gateway. "acted" asks for one at once. "zone" says that the reader has chosen another.
export const changes = new EventTarget();
