// Shares out any stretch of a view's time, so that its summary can follow the zoom. The rule is that of
// package timeline: an instant goes in equal parts to the open rows of the first rank, and to none that has
// an open row under it. A process beside local work makes that the commands' time.

import { run } from "./data.js";
import { isActive } from "./kinds.js";

/** @typedef {Stretch & {shares: [string, number][]}} Segment */

const inferred = 2;

/** @param {string} kind */
const isLocal = (kind) => isActive(kind) && !["model", "compaction", "hooks"].includes(kind);

/**
 * Returns who owns each stretch between two events. Time that nobody works in is "waiting".
 * @param {Subject} subject
 */
export function sweep({ rows, turns, level, from, to }) {
  /** @type {{at: number, delta: number, row?: Row}[]} */
  const events = [{ at: to, delta: 0 }];
  for (const row of rows) events.push({ at: row.start, delta: 1, row }, { at: row.end, delta: -1, row });
  for (const { start, wall } of turns) events.push({ at: start, delta: 1 }, { at: start + wall, delta: -1 });
  events.sort((a, b) => a.at - b.at);

  /** @type {Map<string, number>[]} by rank, how many rows of each kind own the instant */
  const owning = Array.from({ length: 5 }, () => new Map());
  /** @type {Map<Row, {open: number, below: number}>} */
  const states = new Map();
  /** @type {(row: Row, open: number, below: number) => void} */
  const change = (row, open, below) => {
    const state = states.get(row) ?? { open: 0, below: 0 };
    const owned = Number(state.open > 0 && state.below === 0);
    states.set(row, Object.assign(state, { open: state.open + open, below: state.below + below }));
    const delta = Number(state.open > 0 && state.below === 0) - owned;
    if (row.rank === undefined || !row.share || !delta) return;
    const count = (owning[row.rank].get(row.share) ?? 0) + delta;
    if (count) owning[row.rank].set(row.share, count);
    else owning[row.rank].delete(row.share);
  };

  /** @type {Segment[]} */
  const segments = [];
  let [now, processes, underWay] = [from, 0, Number(level === "run" && run.underRun)];
  for (const { at, delta, row } of events) {
    if (Math.min(at, to) > now) {
      const owners = [...(owning.find(({ size }) => size > 0) ?? new Map([[underWay ? "the agent" : "waiting", 1]]))];
      const count = owners.reduce((sum, [, count]) => sum + count, 0);
      /** @type {Segment["shares"]} */
      const shares = owners.map(([kind, own]) => [processes && isLocal(kind) ? "commands" : kind, own / count]);
      segments.push({ from: now, to: Math.min(at, to), shares });
      now = Math.min(at, to);
    }
    if (!row) underWay += delta;
    else if (row.kind === "process") processes += row.isUnawaited ? 0 : delta;
    else if (row.rank !== undefined) {
      change(row, delta, 0);
      for (let outer = row.parent; outer; outer = outer.parent) {
        if ((outer.rank === inferred) === (row.rank === inferred)) change(outer, 0, delta);
      }
    }
  }
  return segments;
}

/**
 * @param {Segment[]} segments
 * @param {Stretch} range
 */
export function timesIn(segments, range) {
  /** @type {Times} */
  const times = {};
  for (const { from, to, shares } of segments) {
    const length = Math.min(to, range.to) - Math.max(from, range.from);
    if (length > 0) for (const [kind, share] of shares) times[kind] = (times[kind] ?? 0) + length * share;
  }
  return times;
}

/**
 * Returns the stretches in which no work goes on.
 * @param {Segment[]} segments
 */
export function pausesIn(segments) {
  /** @type {Stretch[]} */
  const pauses = [];
  for (const { from, to, shares } of segments) {
    if (shares.some(([kind]) => isActive(kind))) continue;
    const last = pauses.at(-1);
    if (last?.to === from) last.to = to;
    else pauses.push({ from, to });
  }
  return pauses;
}
