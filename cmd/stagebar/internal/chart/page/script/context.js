// The size of the context at each model call of the main conversation, with its compactions and cache breaks.

import { addressOf, go, here, link } from "./address.js";
import { run, tokens } from "./data.js";
import { steppedByArrows } from "./days.js";
import { nameOf } from "./details.js";
import { h, note, percent, swatch } from "./dom.js";
import { bytes, compact, count, number } from "./format.js";
import { plotWidth, steps } from "./plot.js";

const mostMarks = 200;

/**
 * Returns that many bars. One that stands for several calls has their mean, so that the areas stay true.
 * @param {number[]} values
 * @param {number} length
 */
function means(values, length) {
  const bars = Array.from({ length }, (_, i) => {
    const some = values.slice(Math.floor((i * values.length) / length), Math.floor(((i + 1) * values.length) / length));
    return some.reduce((sum, value) => sum + value, 0) / some.length;
  });
  return [...bars, bars[length - 1]];
}

/** @param {Row} row */
function addressOfCall(row) {
  const call = `${row.kind}-${row.number}`;
  const isInView = run.turns.length === 1 || here().turn;
  return isInView || !row.turn ? { ...here(), call } : { ...addressOf(row.turn), call };
}

/**
 * @param {Row[]} calls
 * @param {boolean} isOfTurn
 */
function ticksOf(calls, isOfTurn) {
  const ticks = [];
  let free = 0;
  for (const [i, call] of calls.entries()) {
    const x = i / calls.length;
    if (x < free || (!isOfTurn && call.turn === calls[i - 1]?.turn)) continue;
    ticks.push(
      isOfTurn ? { x: x + 0.5 / calls.length, text: `call ${call.number}` } : { x, text: `turn ${call.turn?.number}` },
    );
    free = x + 70 / plotWidth();
  }
  return ticks;
}

/**
 * @param {Row[]} rows those in the range
 * @param {boolean} isOfTurn
 */
export function contextChart(rows, isOfTurn) {
  const main = rows.filter((row) => row.isMain).sort((a, b) => a.start - b.start);
  const inTokens = main.some((row) => tokens(row, "input_tokens"));
  /** @param {Row} row */
  const sizeOf = (row) => (inTokens ? tokens(row, "input_tokens") : row.bytes) ?? 0;
  const calls = main.filter((row) => sizeOf(row) > 0 && row.share !== "compaction");
  if (calls.length < 2) return undefined;
  const hasCache = inTokens && calls.some((row) => tokens(row, "cached_tokens") !== undefined);
  const sizes = calls.map(sizeOf);
  // A call that does not say how much was cached is painted as neither.
  const known = calls.map((row) => (hasCache && tokens(row, "cached_tokens") !== undefined ? sizeOf(row) : 0));
  const cached = calls.map((row, i) => Math.min(tokens(row, "cached_tokens") ?? 0, known[i]));
  const length = Math.min(calls.length, Math.floor(plotWidth() / 2));
  const readout = h("output", { class: "note" });
  /** @param {uPlot} plot */
  const pointedAt = ({ cursor: { left = -1 }, over }) => calls[Math.floor((left / over.clientWidth) * calls.length)];
  /** @param {Row} [row] */
  const describe = (row) =>
    row ? `${nameOf(row, !isOfTurn)}: ${inTokens ? count(sizeOf(row), "token") : bytes(sizeOf(row))}` : "";
  const { element, plot } = steps({
    label: "The size of each model call's prompt. The table of calls has the figures.",
    height: 150,
    xs: Array.from({ length: length + 1 }, (_, i) => i / length),
    areas: Object.entries({ "the-agent": sizes, uncached: known, cached }).map(([color, values]) => ({
      color,
      values: means(values, length),
    })),
    ticks: ticksOf(calls, isOfTurn),
    show: compact,
    options: {
      cursor: { y: false, points: { show: false }, drag: { x: false, setScale: false } },
      hooks: { setCursor: [(plot) => readout.replaceChildren(describe(pointedAt(plot)))] },
    },
  });
  plot.over.onclick = ({ target }) => target === plot.over && pointedAt(plot) && go(addressOfCall(pointedAt(plot)));

  const marked = main.filter((row) => row.miss || row.share === "compaction");
  const marks = marked.slice(0, mostMarks).map((row) => {
    const before = calls.filter((call) => call.start < row.start).length;
    const text = `${nameOf(row, !isOfTurn)}: ${row.miss ? `the cache missed: ${row.miss}` : "a compaction"}`;
    const style = `left: ${percent((before + (row.miss ? 0.5 : 0)) / calls.length)}`;
    const attributes = { class: row.miss ? "miss" : "compaction", style, title: text, "aria-label": text };
    return link(addressOfCall(row), { ...attributes, "data-key": `mark ${row.id}` }, row.miss ? "▼" : "◆");
  });
  plot.over.append(steppedByArrows(h("div", { class: "marks" }, marks)));

  /** @param {number[]} values */
  const total = (values) => values.reduce((sum, value) => sum + value, 0);
  /** @type {(mark: Node, text: string) => HTMLElement} */
  const key = (mark, text) => h("span", { class: "key" }, mark, text);
  const misses = marked.filter((row) => row.miss).length;
  return h(
    "section",
    { id: "context" },
    h("h2", {}, `The context, in ${inTokens ? "tokens" : "bytes"} `, readout),
    element,
    h(
      "p",
      { class: "keys" },
      hasCache && key(swatch("var(--cached)"), "from the cache"),
      hasCache &&
        key(swatch("var(--uncached)"), `not cached, ${(100 - (100 * total(cached)) / total(known)).toFixed(1)}%`),
      misses > 0 && key(h("span", { class: "miss" }, "▼ "), count(misses, "cache break")),
      marked.length > misses &&
        key(h("span", { class: "compaction" }, "◆ "), count(marked.length - misses, "compaction")),
    ),
    length < calls.length && note(`Each bar is the mean of several of the ${number(calls.length)} calls.`),
    marked.length > mostMarks && note(`Only the first ${mostMarks} are marked. Zoom in for the others.`),
  );
}
