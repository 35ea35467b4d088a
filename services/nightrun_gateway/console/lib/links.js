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
