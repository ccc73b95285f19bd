// The last level: all that is known of one row. It lies over the foot of the window, so it is never out of sight.

import { addressOf, link } from "./address.js";
import { run, wallClock } from "./data.js";
import { button, h } from "./dom.js";
import { bytes, clockToSecond, day, money, number, offset, time } from "./format.js";

/** @param {Row} row */
export const isCall = (row) => ["model", "tool", "http"].includes(row.kind);

/**
 * Returns a row's number as the findings write it, such as "model call 3".
 * @param {Row} row
 * @param {boolean} [withTurn]
 */
export function nameOf(row, withTurn) {
  const ofTurn = withTurn && row.turn && row.kind !== "turn" ? ` of turn ${row.turn.number}` : "";
  return `${row.kind}${isCall(row) ? " call" : ""} ${row.number}${ofTurn}`;
}

/** @type {Record<string, string>} */
const titles = {
  "(approval)": "your approval",
  "(hooks)": "hooks",
  "(person)": "waiting for you",
  "(background)": "waiting for background work",
  "(idle)": "stopped",
  "(unknown)": "nothing recorded",
  "(start-up)": "start-up",
  "(shutdown)": "shutdown",
};

/** @param {Row} row */
export function titleOf(row) {
  if (row.kind === "turn") return `turn ${row.number}`;
  if (row.kind === "sub-agent") return `sub-agent: ${row.name}`;
  const name = Object.hasOwn(titles, row.name) ? titles[row.name] : row.name;
  if (row.share === "compaction") return name.includes("compaction") ? "compaction" : `compaction: ${name}`;
  return row.command ? `${name}: ${row.command}` : name;
}

/**
 * @param {Row} row
 * @param {number} origin the view's start
 * @returns {[string, string][]}
 */
export function factsOf(row, origin) {
  const started = wallClock(row.start, row.turn);
  const isBeside = !row.isOnPath && row.rank !== undefined;
  /** @type {[string, string | undefined][]} */
  const facts = [
    ["status", row.status],
    [row.kind === "turn" ? "active" : "total", time(row.length)],
    ["not its own", row.paused ? time(row.paused) : undefined],
    ["held the turn up for", row.held > 0 ? time(row.held) : isBeside ? "none of it" : undefined],
    ["start", `${offset(row.start - origin, 1e6)}, ${day(started)} ${clockToSecond(started)}`],
    ["first token", time(row.first)],
    ["the cache missed", row.miss],
    ...run.figures.map(
      ({ label }, i) => /** @type {[string, string]} */ ([label, number(row.usage?.[i] ?? undefined)]),
    ),
    ["cost", row.cost === undefined ? undefined : money(row.cost)],
    ["prompt", row.bytes === undefined ? undefined : bytes(row.bytes)],
    ...(row.details ?? []),
  ];
  return facts.flatMap(([label, value]) => (value ? [[label, value]] : []));
}

/**
 * @param {Row} row
 * @param {Subject} subject
 * @param {{zoom: () => void, close: () => void}} actions
 */
export function details(row, subject, actions) {
  const { turn } = row;
  const isOfSeveral = subject.turns.length > 1;
  const call = row.kind === "turn" ? undefined : `${row.kind}-${row.number}`;
  return [
    h(
      "header",
      {},
      h("h2", {}, titleOf(row), " ", call && h("small", {}, nameOf(row, run.turns.length > 1))),
      isOfSeveral && turn && link({ ...addressOf(turn), call }, { "data-key": "open turn" }, "Open the turn"),
      button("Zoom to it", "zoom to", actions.zoom),
      button("Close", "close", actions.close),
    ),
    h(
      "dl",
      {},
      factsOf(row, subject.from).map(([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value))),
    ),
  ];
}
