// Numbers for people. time, money and share round as package words does, and a test holds them to that.

export const second = 1e9;
export const minute = 60 * second;
export const hour = 60 * minute;

/**
 * Rounds an exact tie to the even digit, as Go does.
 * @param {number} value
 * @param {number} digits
 */
function fixed(value, digits) {
  const [, kept, last] = /^(.*(\d))\.?50{29}$/.exec(value.toFixed(digits + 30)) ?? [];
  return kept && Number(last) % 2 === 0 ? kept : value.toFixed(digits);
}

/** @param {number} n */
const twoDigits = (n) => String(n).padStart(2, "0");

/** @param {number | undefined} ns */
export function time(ns) {
  if (ns === undefined) return "";
  if (ns >= hour - second / 2) {
    const minutes = Math.round(ns / minute);
    return `${Math.floor(minutes / 60)}h${twoDigits(minutes % 60)}m`;
  }
  if (ns >= 100 * second) {
    const seconds = Math.round(ns / second);
    return `${Math.floor(seconds / 60)}m${seconds % 60 ? `${twoDigits(seconds % 60)}s` : ""}`;
  }
  if (ns >= second - 5e5) return `${fixed(Math.floor(ns / second) + (ns % second) / second, 2)} s`;
  return `${fixed(ns / 1e6, ns >= 1e8 ? 0 : ns >= 1e7 ? 1 : 2)} ms`;
}

const grouped = new Intl.NumberFormat("en");
export const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;

/** @param {number | undefined} n */
export const number = (n) => (n === undefined ? "" : grouped.format(n));

/** @type {(n: number, noun: string) => string} */
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @type {(part: number, whole: number) => string} */
export const share = (part, whole) => `${whole ? fixed((100 * part) / whole, 0) : 0}%`;

/** @param {number | undefined} amount */
export function money(amount) {
  if (amount === undefined) return "-";
  const dollars = amount / 1e9;
  if (dollars >= 100) return `$${number(Math.round(dollars))}`;
  if (dollars >= 0.1 || dollars === 0) return `$${fixed(dollars, 2)}`;
  return dollars >= 0.001 ? `$${fixed(dollars, 3)}` : "under $0.001";
}

/** @param {number} n */
export const bytes = (n) => (n < 1000 ? `${n} B` : n < 1e6 ? `${fixed(n / 1e3, 1)} kB` : `${fixed(n / 1e6, 1)} MB`);

/**
 * Writes a time from a view's start, with the digits that tell steps of that size apart.
 * @param {number} ns
 * @param {number} step
 */
export function offset(ns, step) {
  const digits = Math.min(Math.max(Math.ceil(-Math.log10(step / second) - 1e-9), 0), 6);
  const seconds = Number((ns / second).toFixed(digits));
  if (seconds < 60) return `${seconds.toFixed(digits)} s`;
  const minutes = Math.floor(seconds / 60);
  const whole = minutes < 60 ? `${minutes}m` : `${Math.floor(minutes / 60)}h${twoDigits(minutes % 60)}m`;
  return seconds % 60 ? `${whole}${(seconds % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0")}s` : whole;
}

const weekdays = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];
const months = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

// These read a date's UTC fields. wallClock in data.js puts the time of the report's own zone there.

/** @param {Date} date */
export const dayOfMonth = (date) => `${date.getUTCDate()} ${months[date.getUTCMonth()]}`;

/** @param {Date} date */
export const day = (date) => `${weekdays[date.getUTCDay()]} ${dayOfMonth(date)}`;

/** @param {Date} date */
export const clock = (date) => `${twoDigits(date.getUTCHours())}:${twoDigits(date.getUTCMinutes())}`;

/** @param {Date} date */
export const clockToSecond = (date) => `${clock(date)}:${twoDigits(date.getUTCSeconds())}`;

/** @param {Date} date */
export const moment = (date) => `${day(date)} ${clock(date)}`;
