// The levels below the overview: a session, a turn, or a whole run that has only one session.

import { addressOf, go, here, link } from "./address.js";
import { contextChart } from "./context.js";
import { run, shortID, tokens, wallClock } from "./data.js";
import { button, fill, h, headline, note } from "./dom.js";
import { count, moment, money, number, time } from "./format.js";
import { activeOf, byKind, shares } from "./kinds.js";
import { turnTable } from "./lists.js";
import { headlineOf, whole } from "./narrow.js";
import { findingsOf, fromReport } from "./report.js";
import { turnStrip } from "./strip.js";
import { pausesIn, sweep, timesIn } from "./sweep.js";
import { timeline } from "./timeline.js";
import { Zoom } from "./zoom.js";

/** @param {Subject} subject */
function heading({ level, turns }) {
  const [first] = turns;
  if (level === "run") return [h("h1", { tabindex: -1 }, run.name)];
  if (level === "session") {
    const { title, resume } = first.of ?? {};
    const name = title ?? `Session ${first.of && shortID(first.of)} in ${first.project}`;
    return [h("h1", { tabindex: -1 }, name), resume && note("To go on with it: ", h("code", {}, resume))];
  }
  const siblings = (run.ofMany ? (first.of?.turns ?? []) : run.turns).filter((turn) => !turn.summed);
  /** @type {(step: number, text: string) => HTMLElement | undefined} */
  const neighbour = (step, text) => {
    const turn = siblings[siblings.indexOf(first) + step];
    return turn && link(addressOf(turn), { "data-key": text }, text);
  };
  const name = h("h1", { tabindex: -1 }, `Turn ${first.number} `, h("small", {}, first.name));
  return [h("header", {}, name, neighbour(-1, "← Earlier"), neighbour(1, "Later →"))];
}

/**
 * Returns the figures of all of a subject. They are those of the text, if the page has its report.
 * @param {Subject} subject
 */
function wholeSummary({ report, turns, level }) {
  const slices = turns.map(whole);
  if (!report) {
    return [headline([moment(wallClock(turns[0].start, turns[0])), ...headlineOf(slices)]), shares(byKind(slices))];
  }
  const added = slices.reduce((sum, { active }) => sum + active, 0);
  const overlap = level === "session" && added > activeOf(report.times) * 1.005;
  const cost = level === "run" && turns.length === 0 ? [] : headlineOf(slices).slice(2);
  // The heading and the way back say which session and turn it is.
  const isKnown = (/** @type {string} */ text) => text === "1 turn" || text.endsWith(`session ${turns[0].of?.id}`);
  const figures = report.headline?.filter((text) => level === "run" || !isKnown(text)) ?? [];
  return [
    headline([...figures, ...cost]),
    shares(report.times),
    overlap && note(`Some of its turns overlap. Added up, as in the overview, they were active for ${time(added)}.`),
  ];
}

/**
 * Returns the figures of the range that is zoomed to. A call counts if any of it lies there.
 * @param {Subject} subject
 * @param {Zoom} zoom
 * @param {import("./sweep.js").Segment[]} segments
 */
function rangeSummary(subject, zoom, segments) {
  const { from, to } = zoom.range;
  const step = (to - from) / 100;
  const range = `${zoom.label(from, step)} to ${zoom.label(to, step)}`;
  if (subject.isUnloaded || subject.lacks.length > 0) {
    // Without all of the calls, only whole turns can be added up.
    const slices = subject.turns.filter(({ start, wall }) => zoom.shows({ start, end: start + wall })).map(whole);
    return [headline([`the whole turns that touch ${range}`, ...headlineOf(slices)]), shares(byKind(slices))];
  }
  const times = timesIn(segments, zoom.range);
  const rows = subject.rows.filter((row) => zoom.shows(row));
  const models = rows.filter(({ kind }) => kind === "model");
  const input = models.reduce((sum, row) => sum + (tokens(row, "input_tokens") ?? 0), 0);
  const costs = models.flatMap(({ cost }) => cost ?? []);
  const parts = [
    `zoomed to ${range}`,
    `active ${time(Math.round(activeOf(times)))}`,
    count(models.length, "model call"),
    count(rows.filter(({ kind }) => kind === "tool").length, "tool call"),
    input > 0 && `${number(input)} tokens in`,
    costs.length > 0 && (costs.length < models.length ? "over " : "") + money(costs.reduce((sum, cost) => sum + cost)),
  ];
  return [headline(parts.filter((part) => part !== false)), shares(times)];
}

/**
 * @param {Subject} subject
 * @returns {View}
 */
export function detail(subject) {
  const { report, turns, level, noun, rows } = subject;
  const segments = sweep(subject);
  const zoom = new Zoom(subject, pausesIn(segments));
  const calls = rows.length > 0 || report?.steps ? timeline(subject, zoom) : undefined;
  const [summary, findings] = [h("div", { id: "summary" }), h("div", { class: "findings" })];
  const [strip, context, list] = [h("div"), h("div"), h("div")];
  const caveat = note(`The tables below are of the whole ${noun}.`);
  const [first] = turns;
  const choice = [first?.of && `--session ${shortID(first.of)}`, level === "turn" && `--turn ${first.number}`];
  const command = h("code", {}, `stagebar report ${choice.filter(Boolean).join(" ")}`);
  const element = h(
    "div",
    { class: level },
    heading(subject),
    summary,
    findings,
    (level === "run" ? (run.summarised ?? subject.lacks) : subject.lacks).map((text) => note(text)),
    !report && note("For its findings and its calls, give the same input to ", command),
    turns.length > 1 ? [strip, context, list, calls?.element] : [calls?.element, context],
    subject.isUnloaded &&
      h(
        "p",
        {},
        button("Load the calls of all these turns", "load", () => go({ ...here(), calls: "all" })),
      ),
    caveat,
    fromReport(report?.tables),
  );

  let [drawnRange, drawnFinding] = ["", ""];
  /** @param {Address} address */
  function update(address) {
    zoom.read(address);
    const inRange = turns.filter(({ start, wall }) => zoom.shows({ start, end: start + wall }));
    const range = `${zoom.range.from} ${zoom.range.to}`;
    if (range !== drawnRange) {
      // A shorter summary would pull the controls from under the pointer.
      summary.style.minHeight = zoom.isZoomed ? `${summary.offsetHeight}px` : "";
      fill(summary, zoom.isZoomed ? rangeSummary(subject, zoom, segments) : wholeSummary(subject));
      fill(strip, turns.length > 1 && turnStrip(inRange, zoom));
      fill(
        context,
        contextChart(
          rows.filter((row) => zoom.shows(row)),
          turns.length === 1,
        ),
      );
      findings.dataset.scope = zoom.isZoomed ? `of the whole ${noun}` : "";
      caveat.hidden = !zoom.isZoomed;
    }
    if (report && drawnFinding !== `${address.finding}`) {
      const { sections, notes } = findingsOf(report, level, { ...subject.home, calls: here().calls });
      fill(findings, sections, notes);
    }
    [drawnRange, drawnFinding] = [range, `${address.finding}`];
    fill(list, turns.length > 1 && turnTable(inRange.map(whole), true));
    calls?.update(address);
  }
  return {
    element,
    update,
    reveal: () => (subject.isUnloaded ? here().finding && list.scrollIntoView() : calls?.reveal()),
  };
}
