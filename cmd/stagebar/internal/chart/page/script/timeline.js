// The timeline of a view: its controls, the calls in flight, the table of rows, and one row's details.

import { amend, here, link } from "./address.js";
import { details, isCall, nameOf, titleOf } from "./details.js";
import { button, fill, h, note, swatch } from "./dom.js";
import { flightChart } from "./flight.js";
import { count, number, time } from "./format.js";
import { Grid } from "./grid.js";
import { evidenceOf } from "./report.js";

const pageOfRows = 18;

const help =
  "Drag across the graph to zoom. In the table, ↑ and ↓ read a row, Enter zooms to it, Space opens or closes a " +
  "group, and Esc closes the details. + and - zoom, ← and → move, and 0 shows all.";

/** @type {Record<string, string>} */
const phaseLabels = { first_byte: "until the first byte", first_token: "from there to the first token", other: "" };

/** @param {Subject} subject */
function legend({ rows }) {
  const phases = new Set(rows.flatMap((row) => row.phases?.map(({ name }) => name) ?? []));
  phases.delete("other");
  return h(
    "p",
    { class: "keys note" },
    h("span", { class: "key" }, h("strong", { class: "holds" }, "held the turn up")),
    rows.some((row) => !row.isOnPath) && h("span", { class: "key" }, "a pale bar ran beside other work"),
    [...phases].map((name) => h("span", { class: "key" }, swatch(`var(--wire-${name})`), phaseLabels[name] ?? name)),
  );
}

/**
 * @param {Subject} subject
 * @param {import("./zoom.js").Zoom} zoom
 * @returns {Required<View>}
 */
export function timeline(subject, zoom) {
  const grid = new Grid(subject, zoom);
  const panel = h("aside", { id: "details", "aria-live": "polite", hidden: "" });
  const [graph, holders] = [h("div"), h("p", { id: "holders", class: "keys" })];
  const status = h("output", { id: "count", class: "note" });
  const search = h("input", {
    type: "search",
    placeholder: "Search names, statuses",
    "aria-label": "Search the calls",
    "data-key": "search",
  });
  search.oninput = () => amend({ q: search.value || undefined });

  const close = () => {
    amend({ call: undefined });
    grid.element.focus({ preventScroll: true });
  };
  /** @type {Record<string, () => void>} */
  const keys = {
    "+": () => zoom.by(1 / 2, grid.anchor()),
    "=": () => zoom.by(1 / 2, grid.anchor()),
    "-": () => zoom.isZoomed && zoom.by(2, grid.anchor()),
    0: () => zoom.reset(),
    ArrowLeft: () => zoom.pan(-1 / 4),
    ArrowRight: () => zoom.pan(1 / 4),
    ArrowUp: () => grid.move(-1),
    ArrowDown: () => grid.move(1),
    PageUp: () => grid.move(-pageOfRows),
    PageDown: () => grid.move(pageOfRows),
    Home: () => grid.move(-Infinity),
    End: () => grid.move(Infinity),
    Enter: () => grid.picked && zoom.to(grid.picked),
    " ": () => grid.picked && grid.toggle(grid.picked),
  };
  grid.element.onkeydown = (event) => {
    // Keys on a heading's button are its own, and those with a modifier are the browser's.
    if (event.target !== grid.element || event.ctrlKey || event.metaKey || event.altKey || !keys[event.key]) return;
    // Unless there is a zoom to move, these scroll to the columns that a narrow window has no room for.
    if (!zoom.isZoomed && (event.key === "ArrowLeft" || event.key === "ArrowRight")) return;
    event.preventDefault();
    keys[event.key]();
  };

  const element = h(
    "section",
    { id: "timeline" },
    h("h2", {}, "Timeline"),
    h(
      "div",
      { class: "controls" },
      button("Zoom in", "zoom in", keys["+"]),
      button("Zoom out", "zoom out", keys["-"]),
      button("Show all", "zoom reset", keys[0]),
      search,
      status,
    ),
    holders,
    graph,
    subject.rows.length > 0 && [grid.element, legend(subject), h("p", { id: "keys", class: "note" }, help)],
    panel,
  );
  element.addEventListener("keydown", (event) => event.key === "Escape" && grid.picked && close());

  function drawGraph() {
    const { steps, isCoarse } = subject.report ?? {};
    fill(graph, steps && flightChart(steps, zoom), isCoarse && note("Each step of this graph is the peak of several."));
    const held = subject.turns.length === 1 ? [...grid.notable].filter((row) => zoom.shows(row)) : [];
    /** @param {Row} row */
    const lead = (row) =>
      link(
        { ...subject.home, finding: here().finding, from: here().from, to: here().to, call: row.id },
        { class: "key", title: titleOf(row), "data-key": `held ${row.id}` },
        h("span", {}, row.kind === "model" && row.share === "model" ? nameOf(row) : titleOf(row)),
        " ",
        h("strong", {}, time(row.held)),
      );
    fill(holders, held.length > 0 && h("span", { class: "key" }, "Held up by"), held.map(lead));
  }

  let drawn = "";
  /** @param {Address} address */
  function update(address) {
    if (search.value !== (address.q ?? "")) search.value = address.q ?? "";
    if (drawn !== `${address.from} ${address.to} ${address.finding}`) drawGraph();
    drawn = `${address.from} ${address.to} ${address.finding}`;
    grid.update(address);
    const { picked, shown } = grid;
    const evident = subject.rows.filter(evidenceOf(address) ?? (() => false));
    const calls = `${number(shown.filter(isCall).length)} of ${count(subject.rows.filter(isCall).length, "call")}`;
    status.value = evidenceOf(address) ? `${calls}; the evidence is marked, in ${count(evident.length, "row")}` : calls;
    panel.hidden = !picked;
    fill(panel, picked && details(picked, subject, { zoom: () => zoom.to(picked), close }));
  }

  function reveal() {
    const evident = grid.shown.filter(evidenceOf(here()) ?? (() => false));
    const row = grid.picked ?? evident.sort((a, b) => b.length - a.length)[0];
    if (row) grid.reveal(row, innerHeight - panel.offsetHeight);
  }
  return { element, update, reveal };
}
