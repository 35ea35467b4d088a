// The time zone of every time on the page. The reader chooses it, and it is the installation's until then.

/** @typedef {string | number} Moment */

const DAY = 86_400_000;
const STAMP = /\b(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d) ([A-Za-z]{2,5}\b|[+-]\d{2,4}\b)/g;

/** @type {Api["InstallationZone"]} */
let installation = { name: "UTC", offsets: {} };
/** @type {Map<string, Intl.DateTimeFormat>} */
const formats = new Map();

export const browserZone = new Intl.DateTimeFormat().resolvedOptions().timeZone;
export const installationZone = () => installation.name;

/** @param {string} timeZone */
function isKnown(timeZone) {
  try {
    return Boolean(new Intl.DateTimeFormat([], { timeZone }));
  } catch {
    return false;
  }
}

// "installation", "browser", or a zone's name.
let choice = localStorage.getItem("zone") ?? "installation";
let name = "UTC";

export const zoneChoice = () => choice;

// A name such as Europe/London. Send it with any time that the reader types.
export const zone = () => name;

function settle() {
  const wanted = choice === "browser" ? browserZone : choice;
  name = [wanted, installation.name].find(isKnown) ?? "UTC";
  formats.clear();
}

/** @param {string} chosen */
export function chooseZone(chosen) {
  choice = chosen;
  localStorage.setItem("zone", chosen);
  settle();
}

/** @param {Api["InstallationZone"]} told */
export function learnZone(told) {
  if (JSON.stringify(told) === JSON.stringify(installation)) return;
  installation = told;
  settle();
}

/** @param {Intl.DateTimeFormatOptions} options @param {string} [locale] */
function formatOf(options, locale) {
  const key = JSON.stringify([options, locale]);
  const format = formats.get(key) ?? new Intl.DateTimeFormat(locale, { hourCycle: "h23", ...options, timeZone: name });
  formats.set(key, format);
  return format;
}

/** @param {Moment} moment @param {Intl.DateTimeFormatOptions} options */
export const inZone = (moment, options) => formatOf(options).format(new Date(moment));

/** @param {Moment} moment */
function partsOf(moment) {
  const two = "2-digit";
  const format = formatOf({ year: "numeric", month: two, day: two, hour: two, minute: two, second: two, timeZoneName: "short" }, "en-GB");
  return Object.fromEntries(format.formatToParts(new Date(moment)).map(({ type, value }) => [type, value]));
}

// 2030-12-31 23:59:00 CET, as the services write a time.
/** @param {Moment} moment */
export function inFull(moment) {
  const { year, month, day, hour, minute, second, timeZoneName } = partsOf(moment);
  return `${year}-${month}-${day} ${hour}:${minute}:${second} ${timeZoneName}`;
}

// 2030-12-31
/** @param {Moment} moment */
export const dateOf = (moment) => inFull(moment).slice(0, 10);

// How long after midnight the wall clock says that it is, in milliseconds.
/** @param {number} moment */
export function timeOfDay(moment) {
  const { hour, minute, second } = partsOf(moment);
  return (((Number(hour) * 60 + Number(minute)) * 60 + Number(second)) * 1000 + (moment % 1000)) % DAY;
}

// The services write the times in their messages in the installation's zone.
/** @param {string} message */
export function rezoned(message) {
  if (name === installation.name) return message;
  return message.replace(STAMP, (stamp, date, time, abbreviation) => {
    const moment = Date.parse(`${date}T${time}Z`) - installation.offsets[abbreviation] * 1000;
    return Number.isNaN(moment) ? stamp : inFull(moment);
  });
}
