// All that says what is on the screen is in the URL: #/PAGE?QUERY.

/** @param {string} page @param {object} query */
export function href(page, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null && value !== ""));
  return `#/${page}${given.size ? `?${given}` : ""}`;
}

/** @returns {{ page: string, query: Query }} */
export function here() {
  const [, page, query] = location.hash.match(/^#\/([a-z]*)\??(.*)$/) ?? [];
  return { page: page || "tonight", query: Object.fromEntries(new URLSearchParams(query)) };
}

const PLACE_LASTS = 3_600_000;

// For after a sign-in, in this tab or another. The gateway's sign-in page does the same.
export const rememberPlace = () => localStorage.setItem("place", JSON.stringify({ place: location.hash, at: Date.now() }));

export const forgetPlace = () => localStorage.removeItem("place");

// The fragment of the link that led to the sign-in, if one did.
export function takePlace() {
  const { place, at } = JSON.parse(localStorage.getItem("place") ?? "{}");
  forgetPlace();
  return Date.now() - at < PLACE_LASTS && `${place}`.startsWith("#/") ? `${place}` : "";
}
