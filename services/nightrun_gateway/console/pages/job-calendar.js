import { h } from "../lib/dom.js";
import { notice } from "../lib/widgets.js";

const WEEK = ["Mo", "Tu", "We", "Th", "Fr", "Sa", "Su"];

/** @param {Api["DayReport"]} day @param {string} zone */
function day({ date, runs, holiday, first_start: start }, zone) {
  const clock = start && new Date(start).toLocaleTimeString([], { timeZone: zone, timeStyle: "short", hourCycle: "h23" });
  const title = [date, holiday && "holiday", runs ? `runs${clock ? ` from ${clock}` : ""}` : "does not run"].filter(Boolean).join(", ");
  return h("span", { class: runs ? "runs" : holiday && "excluded", title, role: "img", "aria-label": title }, Number(date.slice(8)));
}

/** @param {Api["DayReport"][]} days @param {string} zone */
function month(days, zone) {
  const first = new Date(`${days[0].date}T12:00`);
  const blanks = Array.from({ length: (first.getDay() + 6) % 7 }, () => h("span", {}));
  return h(
    "div",
    {},
    h("h3", {}, first.toLocaleDateString([], { month: "long", year: "numeric" })),
    h("div", { class: "days" }, WEEK.map((name) => h("span", {}, name)), blanks, days.map((each) => day(each, zone))),
  );
}

/** @param {Api["DayReport"][]} days @param {string} zone */
export const months = (days, zone) =>
  h("div", { class: "months" }, [...Map.groupBy(days, ({ date }) => date.slice(0, 7)).values()].map((each) => month(each, zone)));

/** @param {Api["MonthsReport"]} report */
export const calendar = ({ days, zone, warnings }) => [
  warnings.map((warning) => notice("idle", "Note:", warning)),
  months(days, zone),
  h("p", { class: "empty" }, `It runs on the days in bold, in ${zone}. Holidays are struck out.`),
];
