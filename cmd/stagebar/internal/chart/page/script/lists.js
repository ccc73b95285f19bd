// The tables of projects, sessions, turns, commands, weeks and versions.

import { addressOf, elsewhere, here, link, toggled } from "./address.js";
import { run, shortID, wallClock } from "./data.js";
import { h, note } from "./dom.js";
import { moment, money, number, time } from "./format.js";
import { byKind, byOwner, mostly, stack } from "./kinds.js";
import { costOf, groups } from "./narrow.js";
import { findingOf } from "./report.js";
import { gauge, table } from "./table.js";

/** @type {(key: string, value: string, text?: string) => HTMLElement} */
const choose = (key, value, text = value) =>
  link(
    toggled(key, value),
    { "data-key": `${key} ${value}`, "aria-current": here()[key] === value && "true", title: text },
    text,
  );

/**
 * @template T
 * @param {string} title
 * @param {T[]} rows
 * @param {(row: T) => number} value
 * @param {(row: T) => Times} split it into kinds
 * @returns {Column<T>}
 */
function timeColumn(title, rows, value, split) {
  const longest = rows.reduce((longest, row) => Math.max(longest, value(row)), 1);
  return { title, value, show: (row) => gauge(time(value(row)), value(row) / longest, stack(split(row))) };
}

const timeTitle = () => (here().kind === "approval" ? "waited" : "active");

/**
 * @template {Sum} T
 * @param {T[]} rows
 * @returns {Column<T>[]}
 */
const sumColumns = (rows) => [
  timeColumn(
    timeTitle(),
    rows,
    (sum) => sum.active,
    (sum) => byKind(sum.slices),
  ),
  { title: "cost", value: (sum) => sum.cost, show: costOf },
  { title: "turns", value: (sum) => sum.turns, show: (sum) => number(sum.turns) },
];

/** @param {Slice[]} slices */
export function projects(slices) {
  const rows = groups(slices, "project");
  return table({
    id: "projects",
    title: "Projects",
    rows,
    order: `-${timeTitle()}`,
    columns: [
      { title: "project", isText: true, value: (row) => row.key, show: (row) => choose("project", row.key) },
      ...sumColumns(rows),
    ],
  });
}

/** @param {Slice[]} slices */
export function sessions(slices) {
  const rows = groups(slices, "of");
  /** @param {{key: Session}} row */
  const first = ({ key }) => key.turns[0];
  return table({
    id: "sessions",
    title: "Sessions",
    rows,
    order: `-${timeTitle()}`,
    columns: [
      {
        title: "session",
        isText: true,
        value: ({ key }) => key.title ?? key.id,
        show: ({ key }) =>
          link(
            elsewhere({ session: key.id }),
            { "data-key": `session ${key.id}`, title: key.id },
            key.title ?? shortID(key),
          ),
      },
      ...sumColumns(rows),
      {
        title: "started",
        isText: true,
        value: (row) => first(row).start,
        show: (row) => moment(wallClock(first(row).start, first(row))),
      },
      { title: "project", isText: true, value: (row) => first(row).project },
      { title: "agent", isText: true, value: (row) => first(row).agent && `${first(row).agent} ${first(row).version}` },
    ],
  });
}

/**
 * @param {Slice[]} slices
 * @param {boolean} isOfSession They are then in order of time, and else the slowest first.
 */
export function turnTable(slices, isOfSession) {
  const finding = findingOf(here());
  /** @param {Slice} slice */
  const evidence = ({ turn }) => (finding?.level === "run" && turn.evidence?.[finding.place]) || undefined;
  const rows = slices.filter(({ turn }) => !turn.summed);
  const hasEvidence = rows.some(evidence);
  return table({
    id: "turns",
    title: hasEvidence ? "The evidence, by turn" : isOfSession ? "Turns" : "Slowest turns",
    rows: hasEvidence ? rows.filter(evidence) : rows,
    order: hasEvidence ? "-evidence" : isOfSession && rows.length <= 12 ? "started" : `-${timeTitle()}`,
    length: isOfSession ? 12 : 8,
    columns: [
      {
        title: "turn",
        isText: true,
        value: ({ turn }) => turn.number,
        show: ({ turn }) => link(addressOf(turn), { "data-key": `turn ${turn.place}` }, `turn ${turn.number}`),
      },
      { title: "evidence", value: evidence, show: (slice) => time(evidence(slice)) },
      timeColumn(
        timeTitle(),
        rows,
        (slice) => slice.active,
        (slice) => byKind([slice]),
      ),
      { title: "cost", value: ({ cost }) => cost, show: ({ cost, turn }) => costOf({ cost, unpriced: turn.unpriced }) },
      { title: "mostly", isText: true, value: ({ parts }) => mostly(parts) },
      {
        title: "started",
        isText: true,
        value: ({ turn }) => turn.start,
        show: ({ turn }) => moment(wallClock(turn.start, turn)),
      },
      { title: "project", isText: true, value: ({ turn }) => (isOfSession ? undefined : turn.project) },
      { title: "session", isText: true, value: ({ turn }) => (isOfSession || !turn.of ? undefined : shortID(turn.of)) },
    ],
  });
}

/** @typedef {Owner & {times: Times, time: number, count: number, cost: number, waited: number}} Named */

/**
 * Returns the table of commands, and that of models and tools. A name has one row, with all of its kinds.
 * @param {Slice[]} slices
 * @param {boolean} isWhole What is only known of the whole run can then be shown.
 */
export function owners(slices, isWhole) {
  /** @type {Map<string, Named>} */
  const byName = new Map();
  for (const { owner, time, count, cost } of byOwner(slices)) {
    if (!time && !cost) continue;
    const row = byName.get(owner.name) ?? { ...owner, times: {}, time: 0, count: 0, cost: 0, waited: 0 };
    byName.set(owner.name, row);
    if (owner.kind === "approval") {
      row.waited += time;
      continue;
    }
    if (time > row.time) row.kind = owner.kind;
    row.times[owner.kind] = time;
    Object.assign(row, { time: row.time + time, count: row.count + count, cost: row.cost + cost });
  }
  /** @type {(id: string, title: string, noun: string, counted: string, rows: Named[]) => HTMLElement | undefined} */
  const list = (id, title, noun, counted, rows) =>
    table({
      id,
      title,
      rows,
      order: here().kind === "approval" ? "-approval" : "-active",
      columns: [
        { title: noun, isText: true, value: (row) => row.name, show: (row) => choose("owner", row.name) },
        timeColumn(
          "active",
          rows,
          (row) => row.time,
          (row) => row.times,
        ),
        { title: counted, value: (row) => row.count || undefined, show: (row) => number(row.count || undefined) },
        { title: "cost", value: (row) => row.cost || undefined, show: (row) => (row.cost ? money(row.cost) : "") },
        { title: "approval", value: (row) => row.waited || undefined, show: (row) => time(row.waited || undefined) },
        { title: "a run", isText: true, value: (row) => (isWhole ? row.detail?.split(", ")[1] : undefined) },
      ],
    });
  /** @param {Named} row */
  const isCommand = (row) => ["commands", "hooks", "approval"].includes(row.kind);
  const all = [...byName.values()];
  return [
    list("commands", "Commands and hooks", "command", "runs", all.filter(isCommand)),
    list(
      "callees",
      "Models and tools",
      "model or tool",
      "calls",
      all.filter((row) => !isCommand(row)),
    ),
  ];
}

/**
 * @param {"week" | "version"} by
 * @param {Slice[]} slices
 * @param {boolean} isWhole The figures of speed are only known of the whole run.
 */
export function trend(by, slices, isWhole) {
  const { head = [], rows: all = [], caption, verdict } = by === "week" ? run.weeks : run.versions;
  const sums = new Map(groups(slices, by).map((sum) => [sum.key, sum]));
  const rows = all.flatMap((row, place) => {
    const sum = sums.get(row.key);
    return sum ? [{ ...sum, ...row, place }] : [];
  });
  /** @type {(title: string, i: number) => Column<(typeof rows)[number]>} */
  const speedColumn = (title, i) => ({
    title,
    value: (row) => (isWhole ? amountIn(row.cells[i]) : undefined),
    show: (row) => row.cells[i],
  });
  const section = table({
    id: `${by}s`,
    title: by === "week" ? "From week to week" : "By version",
    rows,
    order: all.length > 12 ? `-${by}` : by, // so that the latest are in sight
    length: 12,
    columns: [
      { title: by, isText: true, value: (row) => row.place, show: (row) => choose(by, row.key, row.label) },
      ...sumColumns(rows),
      ...head.map(speedColumn),
    ],
  });
  const figures = head.filter(Boolean).join(", ");
  if (isWhole && figures) section?.append(note(`${caption} ${figures}. `, h("strong", {}, verdict)));
  return section;
}

/**
 * Reads a figure of the text back, such as "1m40s", "2.50 s" or "97%", so that it can be sorted.
 * @param {string} cell
 */
function amountIn(cell) {
  /** @type {Record<string, number>} */
  const units = { h: 3600, m: 60, s: 1, ms: 0.001 };
  const terms = [...cell.matchAll(/([\d.]+) ?([a-z]*)/g)];
  return cell ? terms.reduce((sum, [, digits, unit]) => sum + Number(digits) * (units[unit] ?? 1), 0) : undefined;
}
