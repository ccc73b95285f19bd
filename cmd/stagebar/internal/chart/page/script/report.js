// A report's findings and tables. Their HTML is from view.html, which has escaped all that is in it.

import { addressOf, amend, here, link } from "./address.js";
import { run } from "./data.js";
import { h } from "./dom.js";

/** In the order of Row.evidence. */
const levels = ["run", "session", "turn"];

/**
 * Returns the finding whose evidence an address asks for, as in "run-1".
 * @param {Address} address
 */
export function findingOf({ finding = "" }) {
  const [level, number] = finding.split("-");
  const place = Number(number) - 1;
  const exists = levels.includes(level) && place >= 0 && (level !== "run" || run.report.leads?.[place]);
  return exists ? { level, place } : undefined;
}

/**
 * Returns a test for the rows that are evidence of the chosen finding, if one is chosen.
 * @param {Address} address
 * @returns {((row: Row) => boolean) | undefined}
 */
export function evidenceOf(address) {
  const finding = findingOf(address);
  return finding && ((row) => Boolean(((row.evidence?.[levels.indexOf(finding.level)] ?? 0) >> finding.place) & 1));
}

/** @param {string} html */
export function fromReport(html = "") {
  const element = h("div");
  element.innerHTML = html;
  return element;
}

/**
 * Returns a link to the call that a finding's text names, if it names one.
 * @param {Lead} lead
 * @param {string} text
 * @param {string} finding
 */
function callLink({ call = "", turn: number, session }, text, finding) {
  const name = call.replace("-", " call ");
  if (!call || !text.includes(`${name} `)) return undefined;
  const turn = run.turns.find((turn) => turn.number === number && turn.of?.id === session);
  if (!turn) return undefined;
  const address = run.turns.length > 1 ? addressOf(turn) : {};
  return link({ ...address, call, finding }, { class: "named", "data-key": `call of ${finding}` }, `Open ${name}`);
}

/**
 * Returns a report's findings, each with the way to its evidence, and its notes.
 * @param {Account} report
 * @param {string} level
 * @param {Address} home the address of the view that they are in
 */
export function findingsOf(report, level, home) {
  const all = fromReport(report.findings);
  const sections = [...all.querySelectorAll(".finding")];
  for (const [i, lead] of (report.leads ?? []).entries()) {
    const finding = `${level}-${i + 1}`;
    const isChosen = here().finding === finding;
    const evidence = link(
      { ...home, others: i > 0 ? "open" : here().others, finding: isChosen ? undefined : finding },
      { class: "evidence", "data-key": `evidence ${finding}`, "aria-current": isChosen && "true" },
      isChosen ? "Hide the evidence" : "Show the evidence",
    );
    const named = callLink(lead, sections[i].textContent ?? "", finding);
    if (run.turns.length > 0) sections[i].append(h("p", { class: "leads" }, evidence, named));
  }
  const ids = report.leads?.slice(1).map(({ id }) => id) ?? [];
  const isOpen = Boolean(here().others);
  const others = h(
    "details",
    { class: "others", open: isOpen && "" },
    h("summary", { "data-key": "others" }, `Also found: ${ids.join(", ")}`),
    sections.slice(1),
  );
  others.firstElementChild?.addEventListener("click", (event) => {
    event.preventDefault();
    others.open = !others.open;
    amend({ others: others.open ? "open" : undefined });
  });
  return {
    sections: sections.length > 1 ? [sections[0], others] : sections,
    notes: [...all.querySelectorAll(".note")],
  };
}
