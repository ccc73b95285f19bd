// The bar at the top: the way back up, and what the overview is narrowed to.

import { elsewhere, filters, link } from "./address.js";
import { run, shortID } from "./data.js";
import { h } from "./dom.js";
import { day, dayOfMonth } from "./format.js";
import { findingOf } from "./report.js";
import { placeOf } from "./subject.js";

/**
 * @param {string} key
 * @param {Address} address
 */
function describe(key, address) {
  const value = address[key] ?? "";
  const date = new Date(value);
  if (key === "day" && !Number.isNaN(date.getTime())) return day(date);
  if (key === "week" && !Number.isNaN(date.getTime())) return `week from ${dayOfMonth(date)}`;
  if (key !== "finding") return key === "version" ? `version ${value}` : value;
  const finding = findingOf(address);
  return finding?.level === "run" ? `evidence of ${run.report.leads?.[finding.place].id}` : "evidence";
}

/** @param {Address} address */
export function navigation(address) {
  const { session, turn } = placeOf(address);
  /** @type {[string, Address][]} */
  const steps = [[run.ofMany ? "Overview" : "The whole run", elsewhere({})]];
  if (session && run.ofMany) steps.push([`Session ${shortID(session)}`, elsewhere({ session: session.id })]);
  if (turn && run.turns.length > 1) steps.push([`Turn ${turn.number}`, address]);
  const crumbs = steps.map(([text, to], i) =>
    i < steps.length - 1 ? link(to, { "data-key": `up ${i}` }, text) : h("span", { "aria-current": "page" }, text),
  );
  const chips = filters
    .filter((key) => address[key] && (steps.length === 1 || key === "finding"))
    .map((key) => {
      const text = describe(key, address);
      const attributes = { class: "chip", "data-key": `chip ${key}`, "aria-label": `Remove the choice: ${text}` };
      return link({ ...address, [key]: undefined }, attributes, `${text} ×`);
    });
  return [h("span", { class: "crumbs" }, crumbs), ...chips];
}
