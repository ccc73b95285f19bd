// The first level, for a run of several sessions. A choice in any part narrows all the others. The part
// itself goes on showing its other rows, so that another can be chosen.

import { filters } from "./address.js";
import { run } from "./data.js";
import { dayCharts } from "./days.js";
import { fill, h, headline, note } from "./dom.js";
import { count, time } from "./format.js";
import { activeOf, byKind, shares } from "./kinds.js";
import { owners, projects, sessions, trend, turnTable } from "./lists.js";
import { headlineOf, narrow } from "./narrow.js";
import { findingOf, findingsOf, fromReport } from "./report.js";

const inNoTurn = "This lies outside every turn. The full report, at the foot of the page, has it among the stages.";

/**
 * @param {Address} address
 * @param {Slice[]} slices
 */
function narrowedHeadline({ kind, owner }, slices) {
  const inSessions = new Set(slices.map(({ turn }) => turn.of).filter(Boolean)).size;
  const what = kind === "approval" ? "waited" : (owner ?? kind);
  return [count(inSessions, "session"), ...headlineOf(slices, what)];
}

/** @returns {View} */
export function overview() {
  const element = h("div", { class: "overview" });
  const tables = h("details", { class: "whole" }, h("summary", {}, "The full report, of all sessions"));
  tables.ontoggle = () => tables.children.length === 1 && tables.append(fromReport(run.report.tables));

  const outside = run.turns.reduce((rest, turn) => rest - turn.active, activeOf(run.report.times));

  /** @param {Address} address */
  function update(address) {
    const slices = narrow(address);
    /** @param {string} key */
    const narrowedBut = (key) => (address[key] ? narrow({ ...address, [key]: undefined }) : slices);
    /** @param {string} key */
    const isWholeBut = (key) => filters.every((other) => other === key || !address[other]);
    const finding = findingOf(address);
    const { sections, notes } = findingsOf(run.report, "run", {});
    const ofKinds = narrowedBut("kind");
    const [commands, callees] = owners(narrowedBut("owner"), isWholeBut("owner"));
    fill(
      element,
      h("h1", { tabindex: -1 }, run.name),
      headline(isWholeBut("") ? (run.report.headline ?? []) : narrowedHeadline(address, slices)),
      h(
        "div",
        { class: "findings" },
        sections,
        sections.length > 0 && !isWholeBut("finding") && note("The findings are of all sessions."),
      ),
      finding && turnTable(slices, false),
      slices.length === 0 && h("p", {}, finding && isWholeBut("finding") ? inNoTurn : "No turn has all of these."),
      shares(isWholeBut("kind") ? run.report.times : byKind(ofKinds), byKind(ofKinds, "cost")),
      dayCharts(narrowedBut),
      h("div", { class: "pair" }, projects(narrowedBut("project")), callees),
      commands,
      sessions(slices),
      !finding && turnTable(slices, false),
      h(
        "div",
        { class: "pair" },
        trend("week", narrowedBut("week"), isWholeBut("week")),
        trend("version", narrowedBut("version"), isWholeBut("version")),
      ),
      h(
        "section",
        { id: "notes" },
        h("h2", {}, "Notes on all sessions"),
        notes,
        outside > activeOf(run.report.times) / 200 &&
          note(`${time(outside)} of the active time, such as start-ups, is in no turn, and so in no day or table.`),
        run.summarised?.map((text) => note(text)),
      ),
      tables,
    );
  }
  return {
    element,
    update,
    reveal: () => element.querySelector(".findings + #turns")?.scrollIntoView({ block: "nearest" }),
  };
}
