// Building elements. Text only ever becomes a text node, so no name can become markup.

/** @typedef {Node | string | false | undefined | null} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | false | undefined>} attributes
 * @param {(Child | Child[])[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * Replaces an element's children.
 * @param {Element} element
 * @param {(Child | Child[])[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat()) if (child) element.append(child);
}

/**
 * @param {string} text
 * @param {string} key by which it gets the focus back, when it is drawn again
 * @param {() => void} action
 */
export function button(text, key, action) {
  const element = h("button", { type: "button", "data-key": key }, text);
  element.onclick = action;
  return element;
}

/** @param {(Child | Child[])[]} children */
export const note = (...children) => h("p", { class: "note" }, ...children);

/** @param {string[]} parts */
export const headline = (parts) =>
  h(
    "p",
    { class: "headline" },
    parts.flatMap((part) => [h("span", {}, part), " "]),
  );

/** @param {string} color */
export const swatch = (color) => h("i", { style: `background: ${color}` });

/** @param {number} share */
export const percent = (share) => `${(100 * share).toFixed(3)}%`;

/** @type {(value: number, least: number, most: number) => number} */
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
