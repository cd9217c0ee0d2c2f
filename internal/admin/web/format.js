export const exact = new Intl.NumberFormat("en").format;
export const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
export const percent = new Intl.NumberFormat("en", { style: "percent" }).format;

/** @param {number} count @param {string} noun @returns {string} */
export function plural(count, noun) {
  return `${exact(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} seconds @returns {string} */
export function ago(seconds) {
  if (seconds < 60) return "just now";
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ago`;
  if (seconds < 86400) return `${Math.floor(seconds / 3600)} h ago`;
  return `${Math.floor(seconds / 86400)} d ago`;
}

const timeOfDay = new Intl.DateTimeFormat([], { timeStyle: "medium", hourCycle: "h23" }).format;
const day = new Intl.DateTimeFormat([], { month: "short", day: "numeric" }).format;

/** @param {number} seconds since 1970 @returns {string} with the day, unless that is today */
export function clock(seconds) {
  const time = new Date(1000 * seconds);
  return time.toDateString() === new Date().toDateString() ? timeOfDay(time) : `${day(time)}, ${timeOfDay(time)}`;
}

/** @param {...(string | false | undefined)} parts @returns {string} those that are present */
export function dotted(...parts) {
  return parts.filter(Boolean).join(" · ");
}
