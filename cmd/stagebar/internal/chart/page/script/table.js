// A table that sorts by any column. Its order and its length are in the address.

import { amend, here } from "./address.js";
import { button, h, note, percent } from "./dom.js";
import { number } from "./format.js";

/**
 * Sorts by a choice such as "cost" or "-cost", which has the largest first. Unknown values come last.
 * @template T
 * @param {T[]} rows
 * @param {Column<T>[]} columns
 * @param {string | undefined} choice
 */
export function sorted(rows, columns, choice) {
  const column = columns.find(({ title }) => title === choice?.replace(/^-/, ""));
  if (!column) return rows;
  const sign = choice?.startsWith("-") ? -1 : 1;
  return rows
    .map((row) => ({ row, value: column.value(row) }))
    .sort(({ value: a }, { value: b }) => {
      if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
      return sign * (a < b ? -1 : Number(a > b));
    })
    .map(({ row }) => row);
}

/**
 * Returns the choice that a click on a heading makes, and the heading's aria-sort until then.
 * @param {{title: string, isText?: boolean}} column
 * @param {string | undefined} choice
 */
export function sorting({ title, isText }, choice) {
  const [usual, other] = isText ? [title, `-${title}`] : [`-${title}`, title];
  const order = choice === title ? "ascending" : choice === `-${title}` && "descending";
  return { next: choice === usual ? other : usual, order, isReversed: choice === other };
}

/**
 * @template T
 * @param {object} table
 * @param {string} table.id
 * @param {string} table.title
 * @param {T[]} table.rows
 * @param {Column<T>[]} table.columns those in which no row has a value are left out
 * @param {string} table.order
 * @param {number} [table.length] how many rows it shows at first
 */
export function table({ id, title, rows, columns, order, length = 8 }) {
  if (rows.length === 0) return undefined;
  const choice = here()[`sort-${id}`] ?? order;
  const most = Number(here()[`rows-${id}`]) || length;
  const used = columns.filter((column) => rows.some((row) => column.value(row) !== undefined));
  const head = used.map((column) => {
    const { next, order } = sorting(column, choice);
    const sort = button(column.title, `sort ${id} ${column.title}`, () => amend({ [`sort-${id}`]: next }));
    return h("th", { scope: "col", "aria-sort": order, class: column.isText && "text" }, sort);
  });
  /** @param {T} row */
  const cells = (row) =>
    used.map(({ show, value, isText }) =>
      h("td", { class: isText && "text" }, show ? show(row) : String(value(row) ?? "")),
    );
  const body = h(
    "tbody",
    {},
    sorted(rows, used, choice)
      .slice(0, most)
      .map((row) => h("tr", {}, cells(row))),
  );
  // A whole row is as good as its link, unless the reader is selecting text.
  body.onclick = ({ target }) => {
    if (!(target instanceof Element) || target.closest("a") || !getSelection()?.isCollapsed) return;
    target.closest("tr")?.querySelector("a")?.click();
  };
  const more = button("Show more", `more ${id}`, () => amend({ [`rows-${id}`]: String(most + 100) }));
  return h(
    "section",
    { id },
    h("h2", {}, title),
    h(
      "div",
      { class: "scrolls", tabindex: 0, role: "region", "aria-label": title, "data-scrolls": id },
      h("table", { class: "sorts" }, h("thead", {}, h("tr", {}, head)), body),
    ),
    rows.length > most && note(`${number(most)} of ${number(rows.length)} `, more),
  );
}

/**
 * Returns a figure with a bar beside it.
 * @param {string} text
 * @param {number} share of the bar's room
 * @param {Node[]} pieces of the bar
 */
export const gauge = (text, share, pieces) =>
  h("span", { class: "gauge" }, text, h("span", {}, h("span", { style: `width: ${percent(share)}` }, pieces)));
