// Finds the session or the turn that an address names, and loads its report and its rows.

import { addressOf, elsewhere } from "./address.js";
import { loadChunk, run } from "./data.js";
import { count, number } from "./format.js";

/** More rows than this are loaded only when the reader asks. */
const mostUnasked = 20_000;

/**
 * @param {PackedRow[]} packed
 * @param {string} prefix of their ids
 * @param {Turn} [turn]
 * @param {Row} [group] that they all lie under
 */
function unpackRows(packed, prefix, turn, group) {
  /** @type {Row[]} */
  const above = group ? [group] : [];
  return packed.map((own) => {
    const start = own.start + (turn?.start ?? 0);
    const depth = Math.min((own.depth ?? 0) + (group ? 1 : 0), above.length);
    const held = own.length - (own.slack ?? 0);
    const isAwaited = held > own.length / 20; // and not only between two other calls
    const parent = above[depth - 1];
    const id = `${prefix}${own.kind}-${own.number}`;
    const end = start + own.length + (own.paused ?? 0);
    const isOnPath =
      isAwaited ||
      !turn ||
      (own.kind === "process" && (!own.isUnawaited || parent?.kind === "hook") && (parent?.isOnPath ?? true));
    /** @type {Row} */
    const row = { ...own, id, start, end, depth, turn, parent, held, isOnPath };
    above.length = depth;
    if (parent) parent.isGroup = true;
    if (parent?.paused && ["approval", "hook", "wait"].includes(row.kind))
      parent.pauses = [...(parent.pauses ?? []), row];
    if (isAwaited) for (const outer of above) outer.isOnPath = true;
    above.push(row);
    return row;
  });
}

/**
 * @param {Turn} turn
 * @param {boolean} isAlone Otherwise its rows lie under one for the turn.
 */
async function rowsOf(turn, isAlone) {
  const { rows = [], omitted = 0 } = (turn.chunk && (await loadChunk(turn.chunk)).rows?.[turn.place]) || {};
  if (isAlone) return { rows: unpackRows(rows, "", turn), omitted };
  const { start, wall, active, cost, name = "" } = turn;
  /** @type {Row} */
  const group = {
    ...{ kind: "turn", number: turn.number ?? 0, name, id: `turn-${turn.place}`, turn, cost },
    ...{ start, end: start + wall, length: active, depth: 0, held: 0, isOnPath: true },
  };
  return { rows: [group, ...unpackRows(rows, `${turn.place}.`, turn, group)], omitted };
}

/** @param {Row[][]} lists whose rows at depth 0 are each by start */
function merge(lists) {
  /** @type {Row[][]} */
  const trees = [];
  for (const rows of lists) {
    for (const row of rows) {
      if (row.depth === 0) trees.push([]);
      trees.at(-1)?.push(row);
    }
  }
  return trees.sort((a, b) => a[0].start - b[0].start).flat();
}

/**
 * @param {Omit<Subject, "rows" | "lacks" | "isUnloaded">} subject
 * @param {Address} address
 * @returns {Promise<Subject>}
 */
async function withRows(subject, address) {
  const { turns, level } = subject;
  const listed = turns.filter((turn) => turn.chunk);
  const size = listed.reduce((size, turn) => size + (turn.rows ?? 0), 0);
  const isUnloaded = turns.length > 1 && size > mostUnasked && !address.calls;
  const loaded = isUnloaded ? [] : await Promise.all(listed.map((turn) => rowsOf(turn, turns.length === 1)));
  const outside = level === "run" && !isUnloaded ? run.outside : {};
  const omitted = loaded.reduce((sum, { omitted }) => sum + omitted, outside.omitted ?? 0);
  const lacking = turns.reduce((sum, turn) => sum + (turn.chunk ? 0 : (turn.summed ?? 1)), 0);
  const lacks = [
    omitted > 0 && `To keep the page small, the ${number(omitted)} shortest rows are left out.`,
    lacking > 0 && `To keep the page small, it has the sums of ${count(lacking, "turn")} here, but not the calls.`,
  ].filter((text) => text !== false);
  const rows = merge([unpackRows(outside.rows ?? [], "outside."), ...loaded.map(({ rows }) => rows)]);
  return { ...subject, rows, lacks, isUnloaded };
}

/**
 * As on the command line, the start of a session's id will do.
 * @param {Address} address
 */
export function placeOf(address) {
  const { session: id } = address;
  const session = id
    ? (run.sessions.find((s) => s.id === id) ?? run.sessions.find((s) => s.id.startsWith(id)))
    : undefined;
  const candidates = address.turn ? (session?.turns ?? run.turns).filter((turn) => turn.id === address.turn) : [];
  const turn = candidates.length === 1 ? candidates[0] : candidates.find((turn) => !turn.of);
  return { session, turn, isMissing: Boolean((address.session && !session) || (address.turn && !turn)) };
}

/**
 * @param {Address} address
 * @returns {Promise<Subject>}
 */
export async function loadSubject(address) {
  const { session, turn } = placeOf(address);
  if (turn && run.turns.length > 1) {
    const report = turn.chunk ? (await loadChunk(turn.chunk + 1)).turns?.[turn.place] : undefined;
    const during = { from: turn.start, to: turn.start + turn.wall };
    return withRows({ level: "turn", noun: "turn", turns: [turn], report, home: addressOf(turn), ...during }, address);
  }
  if (session && run.ofMany) {
    const { turns, chunk } = session;
    const report = chunk ? (await loadChunk(chunk)).sessions?.[session.number] : undefined;
    const during = { from: turns[0].start, to: turns.reduce((end, turn) => Math.max(end, turn.start + turn.wall), 0) };
    const home = elsewhere({ session: session.id });
    return withRows({ level: "session", noun: "session", turns, report, home, ...during }, address);
  }
  const during = { from: 0, to: run.wall };
  return withRows({ level: "run", noun: "run", turns: run.turns, report: run.report, home: {}, ...during }, address);
}
