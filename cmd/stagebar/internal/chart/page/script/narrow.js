// Narrows the run to what the address has chosen, and adds up what is left. A day, a week, a project, a
// version or a finding chooses turns. A kind or an owner chooses parts of turns, and only their time counts.

import { filters } from "./address.js";
import { run } from "./data.js";
import { count, money, time } from "./format.js";
import { isActive } from "./kinds.js";
import { remembered } from "./memo.js";
import { findingOf } from "./report.js";

/** @param {Turn} turn */
export const whole = (turn) => ({ turn, parts: turn.parts ?? [], active: turn.active, cost: turn.cost });

/** @type {Map<string, Slice[]>} the latest results, so that their sums are remembered too */
const recent = new Map();
const mostRecent = 16;

/** @param {Address} address */
export function narrow(address) {
  const key = JSON.stringify(filters.map((filter) => address[filter]));
  const slices = recent.get(key) ?? slicesOf(address);
  recent.delete(key);
  recent.set(key, slices);
  if (recent.size > mostRecent) recent.delete([...recent.keys()][0]);
  return slices;
}

/**
 * @param {Address} address
 * @returns {Slice[]}
 */
function slicesOf(address) {
  const { day, week, project, version, kind, owner } = address;
  const finding = findingOf(address);
  const turns = run.turns.filter(
    (turn) =>
      (!day || turn.day === day) &&
      (!week || turn.week === week) &&
      (!project || turn.project === project) &&
      (!version || turn.version === version) &&
      (finding?.level !== "run" || turn.evidence?.[finding.place]),
  );
  if (!kind && !owner) return turns.map(whole);
  const isChosen = run.owners.map((o) => (!kind || o.kind === kind) && (!owner || o.name === owner));
  return turns.flatMap((turn) => {
    /** @type {Slice} */
    const slice = { turn, parts: turn.parts?.filter((part) => isChosen[part.o]) ?? [], active: 0 };
    for (const part of slice.parts) {
      if (kind || isActive(run.owners[part.o].kind)) slice.active += part.t ?? 0;
      if (part.c) slice.cost = (slice.cost ?? 0) + part.c;
    }
    return slice.parts.length > 0 ? [slice] : [];
  });
}

/** @param {Slice[]} slices */
export function sum(slices) {
  /** @type {Sum} */
  const total = { slices, turns: 0, active: 0, unpriced: 0 };
  for (const { turn, active, cost } of slices) {
    total.turns += turn.summed ?? 1;
    total.active += active;
    total.unpriced += turn.unpriced ?? 0;
    if (cost !== undefined) total.cost = (total.cost ?? 0) + cost;
  }
  return total;
}

const grouped = remembered((/** @type {Slice[]} */ slices, /** @type {keyof Turn} */ by) => {
  /** @type {Map<Turn[keyof Turn], Slice[]>} */
  const byKey = new Map();
  for (const slice of slices) {
    const key = slice.turn[by];
    if (key !== undefined && !byKey.get(key)?.push(slice)) byKey.set(key, [slice]);
  }
  return [...byKey].map(([key, own]) => Object.assign(sum(own), { key }));
});

/**
 * @template {keyof Turn} By
 * @param {Slice[]} slices
 * @param {By} by
 */
export const groups = (slices, by) => /** @type {(Sum & {key: NonNullable<Turn[By]>})[]} */ (grouped(slices, by));

/**
 * A cost that leaves calls out is marked as in the text's tables.
 * @param {{cost?: number, unpriced?: number}} total
 */
export const costOf = ({ cost, unpriced }) => (unpriced && cost !== undefined ? ">" : "") + money(cost);

/**
 * @param {Slice[]} slices
 * @param {string} what their time is
 */
export function headlineOf(slices, what = "at work") {
  const total = sum(slices);
  const cost = total.cost === undefined ? [] : [(total.unpriced ? "over " : "") + money(total.cost)];
  return [count(total.turns, "turn"), `${what} ${time(total.active)}`, ...cost];
}
