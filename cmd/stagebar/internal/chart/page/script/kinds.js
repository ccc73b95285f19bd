// The kinds of time, such as the model's or the commands', and the bar of their shares.

import { here, link, toggled } from "./address.js";
import { run } from "./data.js";
import { h, swatch } from "./dom.js";
import { money, share, time } from "./format.js";
import { remembered } from "./memo.js";

/** @param {string} kind */
export const colorOf = (kind) => `var(--${kind.replaceAll(" ", "-")})`;

/** @param {string} kind */
export const isActive = (kind) => kind !== "approval" && kind !== "waiting";

/** @param {Times} times */
export const activeOf = (times) => run.kinds.reduce((sum, kind) => sum + (times[kind] ?? 0), 0);

/** Adds up each owner's parts. */
export const byOwner = remembered((/** @type {{parts?: Part[]}[]} */ holders, /** @type {void} */ _) => {
  /** @type {{owner: Owner, time: number, count: number, cost: number}[]} */
  const sums = [];
  for (const { parts = [] } of holders) {
    for (const { o, t = 0, n = 0, c = 0 } of parts) {
      sums[o] ??= { owner: run.owners[o], time: 0, count: 0, cost: 0 };
      sums[o].time += t;
      sums[o].count += n;
      sums[o].cost += c;
    }
  }
  return Object.values(sums);
});

/**
 * Adds up the time of parts, or their cost, by kind.
 * @param {{parts?: Part[]}[]} holders
 * @param {"time" | "cost"} figure
 */
export function byKind(holders, figure = "time") {
  /** @type {Times} */
  const sums = {};
  for (const sum of byOwner(holders)) sums[sum.owner.kind] = (sums[sum.owner.kind] ?? 0) + sum[figure];
  return sums;
}

/**
 * Names the command, the tool or the kind that took the longest, as the text does.
 * @param {Part[]} parts
 */
export function mostly(parts = []) {
  const times = byKind([{ parts }]);
  const [kind] = run.kinds.toSorted((a, b) => (times[b] ?? 0) - (times[a] ?? 0));
  const owner = parts
    .filter((part) => (part.t ?? 0) > times[kind] / 2)
    .map((part) => run.owners[part.o])
    .find((owner) => owner.kind === kind && (!owner.name.startsWith("(") || owner.name === "(start-up)"));
  return !times[kind] ? "" : owner && kind !== "model" ? owner.name : kind;
}

/**
 * Returns the pieces of a stacked bar, for a flex box.
 * @param {Times} times
 */
export function stack(times) {
  const active = activeOf(times) || times.approval;
  return (here().kind === "approval" && !activeOf(times) ? ["approval"] : run.kinds)
    .filter((kind) => times[kind] > 0)
    .map((kind) => h("b", { style: `flex-grow: ${(1000 * times[kind]) / active}; background: ${colorOf(kind)}` }));
}

/**
 * Returns the bar of the active time, with its figures.
 * @param {Times} times
 * @param {Times} [costs] With these, each kind narrows the overview.
 */
export function shares(times, costs) {
  const active = activeOf(times);
  const kinds = run.kinds.filter((kind) => times[kind] > 0).sort((a, b) => times[b] - times[a]);
  /** @type {(kind: string, ...children: import("./dom.js").Child[]) => HTMLElement} */
  const key = (kind, ...children) => {
    if (!costs) return h("span", { class: "key" }, swatch(colorOf(kind)), children);
    const attributes = { class: "key", "data-key": `kind ${kind}`, "aria-current": here().kind === kind && "true" };
    return link(toggled("kind", kind), attributes, swatch(colorOf(kind)), children);
  };
  /** @param {string} kind */
  const piece = (kind) => {
    const style = `flex-grow: ${(1000 * times[kind]) / active}; background: ${colorOf(kind)}`;
    return costs ? link(toggled("kind", kind), { style, tabindex: -1, title: kind }) : h("b", { style, title: kind });
  };
  /** @param {string} kind */
  const figures = (kind) => ` ${share(times[kind], active)}${costs?.[kind] ? `, ${money(costs[kind])}` : ""}`;
  return h(
    "div",
    { class: "shares" },
    active > 0 && h("div", { class: "bar", "aria-hidden": "true" }, kinds.map(piece)),
    h(
      "p",
      { class: "keys" },
      kinds.map((kind) => key(kind, `${kind} `, h("strong", {}, time(times[kind])), figures(kind))),
      times.approval > 0 && key("approval", "and waiting for your approval ", h("strong", {}, time(times.approval))),
    ),
  );
}
