// The address after the # holds all that the reader has chosen, and the page is drawn from that alone.
// So Back, a reload and a pasted link all show the same.

import { h } from "./dom.js";

/** What narrows the overview. These stay in the address of a session or a turn, for the way back. */
export const filters = ["day", "week", "project", "version", "kind", "owner", "finding"];

/** @returns {Address} */
const read = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

let current = read();
/** @type {(isReturn: boolean) => void} */
let onChange = () => {};

export const here = () => current;

/** @param {Address} address */
function hashOf(address) {
  const pairs = Object.entries(address).flatMap(([key, value]) => (value ? [[key, value]] : []));
  return `#${new URLSearchParams(pairs)}`;
}

/**
 * Returns the address of another level.
 * @param {Address} place
 * @returns {Address}
 */
export function elsewhere(place) {
  const kept = Object.fromEntries(filters.map((key) => [key, current[key]]));
  return { ...kept, finding: kept.finding?.startsWith("run-") ? kept.finding : undefined, ...place };
}

/** @param {Turn} turn */
export const addressOf = (turn) => elsewhere({ session: turn.of?.id, turn: turn.id });

/**
 * Returns the address with a choice made, or unmade if it had been.
 * @param {string} key
 * @param {string} value
 * @returns {Address}
 */
export const toggled = (key, value) => ({ ...current, [key]: current[key] === value ? undefined : value });

/**
 * @param {Address} address
 * @param {Parameters<typeof h>[1]} attributes
 * @param {(import("./dom.js").Child | import("./dom.js").Child[])[]} children
 */
export const link = (address, attributes, ...children) => h("a", { href: hashOf(address), ...attributes }, ...children);

/**
 * Goes to an address, as a step that Back undoes.
 * @param {Address} address
 */
export function go(address) {
  record(() => {
    history.replaceState({ scroll: scrollY }, "");
    history.pushState(null, "", hashOf(address));
  });
  current = address;
  onChange(false);
}

/**
 * Changes the address without a step, as for each letter of a search.
 * @param {Address} changes
 */
export function amend(changes) {
  current = { ...current, ...changes };
  record(() => history.replaceState(null, "", hashOf(current)));
  onChange(false);
}

let retry = 0;

/** @param {() => void} write */
function record(write) {
  clearTimeout(retry);
  try {
    write();
  } catch {
    // A browser refuses too many changes in a row, as when a key is held down.
    retry = setTimeout(() => record(() => history.replaceState(null, "", hashOf(current))), 1000);
  }
}

/** @param {(isReturn: boolean) => void} draw */
export function follow(draw) {
  onChange = draw;
  history.scrollRestoration = "manual"; // The browser would scroll before the view is there.
  addEventListener("popstate", () => {
    current = read();
    draw(true);
  });
  document.addEventListener("click", (event) => {
    const anchor = event.target instanceof Element && event.target.closest("a");
    if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    anchor.focus({ preventScroll: true });
    go(Object.fromEntries(new URLSearchParams(anchor.hash.slice(1))));
  });
}
