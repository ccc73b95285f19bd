// What one row of the timeline shows: its columns, and its bar.

import { tokens } from "./data.js";
import { factsOf, nameOf, titleOf } from "./details.js";
import { h, percent } from "./dom.js";
import { money, number, offset, time } from "./format.js";
import { colorOf } from "./kinds.js";

/** @typedef {Column<Row> & {style: string}} RowColumn */

/** @type {(title: string, key: string) => RowColumn} */
const tokenColumn = (title, key) => ({
  title,
  style: "count",
  value: (row) => tokens(row, key),
  show: (row) => number(tokens(row, key)),
});

/**
 * Returns the columns that any of a subject's rows has a value for.
 * @param {Subject} subject
 * @returns {RowColumn[]}
 */
export function columnsOf({ rows, from, to }) {
  /** @type {RowColumn[]} */
  const all = [
    { title: "call", style: "name", isText: true, value: titleOf },
    {
      title: "number",
      style: "number",
      isText: true,
      value: (row) => row.number,
      show: (row) => (row.kind === "turn" ? "" : nameOf(row)),
    },
    { title: "total", style: "total", value: (row) => row.length, show: (row) => time(row.length) },
    { title: "status", style: "status", isText: true, value: statusOf },
    { title: "first token", style: "first", value: (row) => row.first, show: (row) => time(row.first) },
    tokenColumn("tokens in", "input_tokens"),
    tokenColumn("cached", "cached_tokens"),
    { ...tokenColumn("out", "output_tokens"), style: "short" },
    {
      title: "cost",
      style: "short",
      value: (row) => row.cost,
      show: (row) => (row.cost === undefined ? "" : money(row.cost)),
    },
    {
      title: "start",
      style: "start",
      isText: true,
      value: (row) => row.start,
      show: (row) => offset(row.start - from, Math.min(1e7, (to - from) / 200)),
    },
  ];
  return all.filter((column) => rows.some((row) => column.value(row) !== undefined));
}

/** @param {Row} row */
const statusOf = (row) => (row.miss ? `${row.status}, cache miss` : row.status);

/**
 * @param {Row} row
 * @param {string} search in lower case
 */
export function matches(row, search) {
  if (!row.searchText) {
    // The labels of figures would match nearly every row.
    const values = factsOf(row, 0).flatMap(([label, value]) => (label === "start" ? [] : [value]));
    row.searchText = `${[titleOf(row), row.name, nameOf(row), statusOf(row), ...values].join("\n")}\n`.toLowerCase();
  }
  return row.searchText.includes(/ call \d+$/.test(search) ? `${search}\n` : search);
}

/**
 * Returns a row's time around its pauses, such as a wait for approval.
 * @param {Row} row
 */
function ownPieces(row) {
  const pauses = row.pauses ?? [];
  const ends = [...pauses.map(({ start }) => start), row.end];
  return [row.start, ...pauses.map(({ end }) => end)]
    .map((start, i) => ({ start, end: ends[i], color: colorOfRow(row) }))
    .filter(({ start, end }, i) => end > start || i === pauses.length);
}

/** @param {Row} row */
function colorOfRow({ kind, share }) {
  if (kind === "backoff") return "var(--wire-backoff)";
  if (kind === "process") return colorOf("commands");
  return share ? colorOf(share) : "var(--faint)";
}

/**
 * Returns the pieces of a row's bar: one for each phase of a request, and else one.
 * @param {Row} row
 * @param {import("./zoom.js").Zoom} zoom
 */
export function barOf(row, zoom) {
  let at = row.start;
  const phases = row.share === "model" && row.phases;
  const pieces = phases
    ? phases.map(({ name, length }) => {
        at += length;
        return { start: at - length, end: at, color: `var(--wire-${name})` };
      })
    : ownPieces(row);
  return pieces
    .filter((piece) => zoom.shows(piece))
    .map(({ start, end, color }) => {
      const [left, right] = [zoom.shareAt(start), zoom.shareAt(end)];
      return h("b", { style: `left: ${percent(left)}; width: ${percent(right - left)}; background-color: ${color}` });
    });
}

/** A row stands out if its turn waited for it for this share of the active time, and is among the longest few. */
const notableShare = 0.05;
const mostNotable = 5;

/**
 * Returns the rows that held their turns up the most, the longest first.
 * @param {Row[]} rows
 */
export function notable(rows) {
  /** @type {Map<Turn | undefined, number>} */
  const counts = new Map();
  return rows
    .filter(({ held, turn }) => turn && held > 0 && held >= notableShare * turn.active)
    .sort((a, b) => b.held - a.held)
    .filter(({ turn }) => {
      counts.set(turn, (counts.get(turn) ?? 0) + 1);
      return (counts.get(turn) ?? 0) <= mostNotable;
    });
}
