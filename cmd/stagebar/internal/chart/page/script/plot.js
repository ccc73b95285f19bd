// What the charts that uPlot draws have in common.

import { h } from "./dom.js";

/** @param {string} name */
export const themeColor = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** @type {Set<uPlot>} */
const plots = new Set();

/** Frees the charts that have left the page. */
export function sweepPlots() {
  for (const plot of plots) {
    if (plot.root.isConnected) continue;
    plot.destroy();
    plots.delete(plot);
  }
}

/** The room for the scale on the left, and for the last label on the right. */
const margin = { left: 48, right: 24 };

export const plotWidth = () => (document.querySelector("main")?.clientWidth ?? 800) - margin.left - margin.right;

/**
 * Draws areas whose values hold until the next x. The later ones lie over the earlier.
 * @param {object} chart
 * @param {string} chart.label
 * @param {number} chart.height
 * @param {number[]} chart.xs
 * @param {{color: string, values: number[]}[]} chart.areas
 * @param {{x: number, text: string}[]} chart.ticks
 * @param {(value: number) => string} chart.show a value on the scale
 * @param {Partial<uPlot.Options>} chart.options
 */
export function steps({ label, height, xs, areas, ticks, show, options }) {
  // uPlot takes its size only later, which would move what has just been scrolled to.
  const element = h("div", { class: "plot", style: `height: ${height}px`, role: "group", "aria-label": label });
  const line = { stroke: themeColor("rule"), width: 1 };
  const axis = { stroke: themeColor("faint"), font: "12px system-ui, sans-serif", grid: line, ticks: { show: false } };
  const incrs = Array.from({ length: 30 }, (_, i) => [1, 2, 5][i % 3] * 10 ** Math.floor(i / 3));
  const plot = new uPlot(
    {
      width: plotWidth() + margin.left + margin.right,
      height,
      padding: [14, margin.right, 0, 0],
      legend: { show: false },
      scales: { x: { time: false }, y: { range: (_plot, _least, most) => [0, most || 1] } },
      axes: [
        { ...axis, size: 24, splits: () => ticks.map(({ x }) => x), values: () => ticks.map(({ text }) => text) },
        { ...axis, size: margin.left, space: 22, incrs, values: (_plot, values) => values.map(show) },
      ],
      series: [
        {},
        ...areas.map(({ color }) => ({
          fill: themeColor(color),
          width: 0,
          points: { show: false },
          paths: uPlot.paths.stepped?.({ align: 1 }),
        })),
      ],
      ...options,
    },
    [xs, ...areas.map(({ values }) => values)],
    element,
  );
  plots.add(plot);
  return { element, plot };
}
