// A session's turns on the wall clock. Each is as high as it was active, and each long pause is folded.

import { addressOf, link } from "./address.js";
import { wallClock } from "./data.js";
import { steppedByArrows } from "./days.js";
import { h } from "./dom.js";
import { clock, count, day, minute, moment, time } from "./format.js";
import { byKind, mostly, stack } from "./kinds.js";
import { sum, whole } from "./narrow.js";

/** Beyond this, a bar stands for several turns, and zooms to them. */
const mostBars = 120;
const leastPause = 5 * minute;

/**
 * @param {number} length
 * @param {string} [cause]
 */
const fold = (length, cause) =>
  h("span", { class: "pause" }, h("span", {}, time(length).replace(/m\d+s/, "m")), cause && h("span", {}, cause));

/**
 * @param {Turn[]} turns those in the range
 * @param {import("./zoom.js").Zoom} zoom
 */
export function turnStrip(turns, zoom) {
  const each = Math.ceil(turns.length / (turns.length > mostBars ? mostBars / 4 : mostBars));
  const bars = Array.from({ length: Math.ceil(turns.length / each) || 0 }, (_, i) =>
    turns.slice(i * each, (i + 1) * each),
  );
  const longest = Math.max(1, ...bars.map((some) => sum(some.map(whole)).active));
  const readout = h("output", { class: "note" });
  /** @type {HTMLElement[]} */
  const items = [];
  let [lastEnd, lastDay] = [Number.NaN, ""];
  for (const some of bars) {
    const [first] = some;
    const started = wallClock(first.start, first);
    const end = some.reduce((end, turn) => Math.max(end, turn.start + turn.wall), 0);
    const { active: own, turns: many } = sum(some.map(whole));
    const pause = first.start - lastEnd;
    if (pause >= leastPause) items.push(fold(pause));
    const isOne = some.length === 1 && !first.summed;
    const text = `${isOne ? `turn ${first.number}` : count(many, "turn")}, ${moment(started)}: ${time(own)}`;
    const label = isOne && mostly(first.parts) ? `${text}, mostly ${mostly(first.parts)}` : text;
    const isNewDay = day(started) !== lastDay;
    const bar = link(
      isOne ? addressOf(first) : zoom.addressOf(zoom.axis.placeOf(first.start), zoom.axis.placeOf(end)),
      {
        class: isNewDay ? "dated" : items.at(-1)?.tagName === "SPAN" && "timed",
        "aria-label": label,
        "data-key": `strip ${first.place}`,
      },
      h(
        "span",
        { class: "room" },
        h("small", {}, isOne && String(first.number)),
        h("span", { class: "stack", style: `height: ${(64 * own) / longest}px` }, stack(byKind(some))),
      ),
      h("time", {}, clock(started), isNewDay && h("span", {}, day(started))),
    );
    bar.onpointerenter = bar.onfocus = () => readout.replaceChildren(label);
    items.push(bar);
    const { approval } = byKind(some);
    if (isOne && approval >= leastPause) items.push(fold(approval, "approval"));
    [lastEnd, lastDay] = [Math.max(lastEnd || end, end), day(started)];
  }
  return h(
    "section",
    { id: "strip" },
    h("h2", {}, "Turns on the clock, by their active time ", readout),
    steppedByArrows(h("div", { class: "strip" }, items)),
  );
}
