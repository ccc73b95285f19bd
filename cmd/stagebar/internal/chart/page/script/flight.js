// The graph of the calls in flight. A drag across it zooms.

import { go } from "./address.js";
import { h, percent } from "./dom.js";
import { time } from "./format.js";
import { plotWidth, steps } from "./plot.js";

/**
 * Returns a mark for each fold in the range.
 * @param {import("./zoom.js").Zoom} zoom
 */
export const foldMarks = (zoom) =>
  zoom.axis.folds
    .filter(({ from, to }) => zoom.shows({ start: from, end: to }))
    .map(({ from, to }) => {
      const [left, right] = [zoom.shareAt(from), zoom.shareAt(to)];
      const style = `left: ${percent(left)}; width: ${percent(right - left)}`;
      return h("span", { class: "fold", style, title: `a pause of ${time(to - from)}` });
    });

/**
 * @param {number[]} packed as in Account.steps
 * @param {import("./zoom.js").Zoom} zoom
 */
export function flightChart(packed, zoom) {
  const [left, right] = zoom.places;
  const [xs, levels] = [[0], [0]];
  for (let i = 0, at = 0; i < packed.length; i += 2) {
    at += packed[i];
    if (at >= zoom.range.to) break;
    if (at > zoom.range.from) xs.push(zoom.shareAt(at));
    levels[xs.length - 1] = packed[i + 1];
  }
  const { element, plot } = steps({
    label: "Calls in flight over time",
    height: 84,
    xs: [...xs, 1],
    areas: [{ color: "model", values: [...levels, levels[levels.length - 1]] }],
    ticks: zoom.ticks(plotWidth()).map(({ time, text }) => ({ x: zoom.shareAt(time), text })),
    show: String,
    options: {
      cursor: { y: false, points: { show: false }, drag: { setScale: false, dist: 4 } },
      hooks: {
        setSelect: [
          ({ select, over }) => {
            /** @param {number} x */
            const placeAt = (x) => left + ((right - left) * x) / over.clientWidth;
            if (select.width > 0) go(zoom.addressOf(placeAt(select.left), placeAt(select.left + select.width)));
          },
        ],
      },
    },
  });
  element.id = "flight";
  plot.under.append(...foldMarks(zoom));
  return element;
}
