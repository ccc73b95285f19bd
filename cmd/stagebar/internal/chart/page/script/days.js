// The overview's charts by day. They are links and not a canvas, so that a key or a finger reaches each bar.

import { here, link, toggled } from "./address.js";
import { run } from "./data.js";
import { h, percent, swatch } from "./dom.js";
import { niceStep, niceTimeStep } from "./fold.js";
import { compact, day, dayOfMonth, hour, minute, money, offset, second, time } from "./format.js";
import { byKind, byOwner, colorOf } from "./kinds.js";
import { remembered } from "./memo.js";
import { costOf, groups } from "./narrow.js";

const dayInMillis = 86_400_000;
/** A run of more days has a bar for each week. Of the bars in a row with no work, only mostEmpty are drawn. */
const mostDays = 100;
const mostEmpty = 14;
const mostModels = 4;

/** Returns the key of each bar, which is the same however the overview is narrowed. */
const calendar = remembered((/** @type {Turn[]} */ turns, /** @type {void} */ _) => {
  const days = new Set(turns.map((turn) => turn.day));
  /** @type {"day" | "week"} */
  const unit = days.size > mostDays ? "week" : "day";
  const step = dayInMillis * (unit === "day" ? 1 : 7);
  const used = [...new Set(turns.map((turn) => turn[unit]))].sort();
  const keys = used.flatMap((key, i) => {
    const length = Math.min((Date.parse(used[i + 1]) - Date.parse(key)) / step || 1, mostEmpty + 1);
    return Array.from({ length }, (_, n) => new Date(Date.parse(key) + n * step).toISOString().slice(0, 10));
  });
  return { unit, keys };
});

/**
 * @typedef {object} Chart
 * @property {string} id
 * @property {string} title
 * @property {(sum: Sum) => {color: string, amount: number}[]} pieces of a bar, from the bottom
 * @property {(sum: Sum) => string} figure of a bar
 * @property {(least: number) => number} step of the scale
 * @property {(amount: number, step: number) => string} label on the scale
 * @property {Node[]} [keys]
 */

/**
 * @param {ReturnType<typeof calendar>} calendar
 * @param {Map<string, Sum>} sums
 * @param {Chart} chart
 */
function draw({ unit, keys }, sums, chart) {
  const bars = keys.map((key) => {
    const sum = sums.get(key);
    const pieces = sum ? chart.pieces(sum).filter(({ amount }) => amount > 0) : [];
    return { key, sum, pieces, total: pieces.reduce((total, { amount }) => total + amount, 0) };
  });
  const top = Math.max(...bars.map(({ total }) => total));
  if (!(top > 0)) return undefined;
  const step = chart.step(top / 4);
  const lines = Array.from({ length: Math.floor(top / step) }, (_, i) => (i + 1) * step).map((amount) =>
    h("span", { style: `bottom: ${percent(amount / top)}` }, chart.label(amount, step)),
  );
  const readout = h("output", { class: "note" });
  const columns = bars.map(({ key, sum, pieces, total }, i) => {
    const date = new Date(key);
    const name = unit === "day" ? day(date) : `the week from ${dayOfMonth(date)}`;
    const isLabelled =
      keys.length <= 8 ||
      (unit === "day"
        ? date.getUTCDay() === 1 && i % (7 * Math.ceil(keys.length / 42)) < 7
        : i % Math.ceil(keys.length / 6) === 0);
    const label = isLabelled && h("small", {}, keys.length <= 8 ? day(date).replace(/ \D+$/, "") : dayOfMonth(date));
    if (!sum) return h("span", {}, label);
    const text = `${name}: ${chart.figure(sum)}`;
    const isChosen = here()[unit] === key;
    const parts = pieces.map(({ color, amount }) =>
      h("b", { style: `height: ${percent(amount / total)}; background: ${color}` }),
    );
    const bar = link(
      toggled(unit, key),
      { "aria-label": text, "data-key": `${chart.id} ${key}`, "aria-current": isChosen && "true" },
      h("span", { class: "stack", style: `height: ${percent(total / top)}` }, parts),
      label,
    );
    bar.onpointerenter = bar.onfocus = () => readout.replaceChildren(text);
    if (isChosen) readout.append(text);
    return bar;
  });
  return h(
    "section",
    { id: chart.id },
    h("h2", {}, `${chart.title} by ${unit} `, readout),
    h(
      "div",
      { class: "days" },
      h("div", { class: "scale" }, lines),
      steppedByArrows(h("div", { class: "bars" }, columns)),
    ),
    chart.keys && h("p", { class: "keys" }, chart.keys),
  );
}

/**
 * Makes a row of links one stop of the Tab key, within which the arrows move.
 * @param {HTMLElement} row
 */
export function steppedByArrows(row) {
  const links = [...row.querySelectorAll("a")];
  const stop = links.find((a) => a.ariaCurrent) ?? links[0];
  for (const a of links) a.tabIndex = a === stop ? 0 : -1;
  row.onkeydown = (event) => {
    const at = links.indexOf(/** @type {HTMLAnchorElement} */ (event.target));
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: links.length - 1 }[event.key];
    if (to === undefined || event.altKey || event.metaKey || !links[to]) return;
    event.preventDefault();
    links[at].tabIndex = -1;
    links[to].tabIndex = 0;
    links[to].focus();
  };
  return row;
}

/** @returns {Chart} */
const timeChart = () => ({
  id: "time",
  title: here().kind === "approval" ? "Waiting for approval" : "Active time",
  pieces({ slices }) {
    const times = byKind(slices);
    const kinds = here().kind === "approval" ? ["approval"] : run.kinds;
    return kinds.map((kind) => ({ color: colorOf(kind), amount: times[kind] ?? 0 }));
  },
  figure: (sum) => time(sum.active),
  step: niceTimeStep,
  label: (amount, step) => (step >= hour ? `${amount / hour}h` : offset(amount, Math.min(step, minute, second))),
});

/**
 * @param {Slice[]} slices
 * @returns {Chart}
 */
function moneyChart(slices) {
  // The colours go by the whole run, so that a model keeps its own.
  const named = byOwner(run.turns)
    .filter(({ cost }) => cost > 0)
    .sort((a, b) => b.cost - a.cost)
    .slice(0, mostModels)
    .map(({ owner }) => owner);
  /** @param {Slice[]} slices */
  const split = (slices) => {
    const amounts = new Array(named.length + 1).fill(0);
    for (const { owner, cost } of byOwner(slices))
      amounts[named.includes(owner) ? named.indexOf(owner) : named.length] += cost;
    return amounts.map((amount, i) => ({ color: `var(--payer-${i < named.length ? i : "rest"})`, amount }));
  };
  const keys = split(slices).flatMap(({ color, amount }, i) => {
    const name = named[i]?.name;
    const content = [swatch(color), `${name ?? "others"} `, h("strong", {}, money(amount))];
    if (!amount) return [];
    if (!name) return [h("span", { class: "key" }, content)];
    return [link(toggled("owner", name), { class: "key", "data-key": `payer ${name}` }, content)];
  });
  return {
    id: "money",
    title: "Money",
    pieces: (sum) => split(sum.slices),
    figure: costOf,
    step: niceStep,
    label: (amount) => money(amount).replace(/\.00$/, ""),
    keys,
  };
}

/**
 * @param {Slice[]} slices
 * @returns {Chart}
 */
function cacheChart(slices) {
  /** @param {Slice[]} slices */
  const split = (slices) => {
    const input = slices.reduce((sum, { turn }) => sum + (turn.input ?? 0), 0);
    const cached = slices.reduce((sum, { turn }) => sum + (turn.cached ?? 0), 0);
    return [
      { color: "var(--cached)", name: "from the cache", amount: cached },
      { color: "var(--uncached)", name: "not cached", amount: input - cached },
    ].map((piece) => ({ ...piece, share: `${((100 * piece.amount) / (input || 1)).toFixed(1)}%` }));
  };
  return {
    id: "cache",
    title: "Input tokens",
    pieces: (sum) => split(sum.slices),
    figure: (sum) => `${split(sum.slices)[1].share} not cached`,
    step: niceStep,
    label: (amount) => compact(amount),
    keys: split(slices).map(({ color, name, share }) =>
      h("span", { class: "key" }, swatch(color), `${name} `, h("strong", {}, share)),
    ),
  };
}

/**
 * @param {(except: string) => Slice[]} narrowedBut gives what all filters but one leave
 */
export function dayCharts(narrowedBut) {
  const days = calendar(run.turns);
  const sums = new Map(groups(narrowedBut(days.unit), days.unit).map((sum) => [sum.key, sum]));
  const slices = narrowedBut("");
  const isOfParts = here().kind || here().owner; // Tokens are only known by turn.
  return h(
    "div",
    { class: "charts" },
    draw(days, sums, timeChart()),
    draw(days, sums, moneyChart(slices)),
    !isOfParts && draw(days, sums, cacheChart(slices)),
  );
}
