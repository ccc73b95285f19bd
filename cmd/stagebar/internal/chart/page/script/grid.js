// The timeline's table. Only the rows in sight exist, so it is as quick with any number of them.

import { amend, go, here } from "./address.js";
import { button, clamp, fill, h, percent } from "./dom.js";
import { foldMarks } from "./flight.js";
import { evidenceOf } from "./report.js";
import { barOf, columnsOf, matches, notable } from "./rows.js";
import { sorted, sorting } from "./table.js";

/** In pixels, as in page.css. */
const rowHeight = 24;
const mostInSight = 60;

export class Grid {
  /**
   * @param {Subject} subject
   * @param {import("./zoom.js").Zoom} zoom
   */
  constructor(subject, zoom) {
    this.subject = subject;
    this.zoom = zoom;
    this.columns = columnsOf(subject);
    this.notable = new Set(notable(subject.rows));
    /** @type {Row[]} */
    this.shown = [];
    /** @type {Row | undefined} */
    this.picked = undefined;
    this.listing = "";
    this.head = h("div", { class: "row head", role: "row" });
    this.body = h("div", { class: "body", role: "rowgroup" });
    const attributes = {
      id: "calls",
      role: "treegrid",
      tabindex: 0,
      "aria-label": "Calls",
      "aria-describedby": "keys",
    };
    this.element = h("div", { ...attributes, "data-key": "calls" }, this.head, this.body);
    this.element.onscroll = () => this.drawRows();
    this.body.onclick = (event) => {
      const row = this.shown[Math.floor((event.clientY - this.body.getBoundingClientRect().top) / rowHeight)];
      if (!row) return;
      if (event.target instanceof Element && event.target.matches(".caret")) this.toggle(row);
      else if (row !== this.picked) this.pick(row);
    };
  }

  /** @param {Address} address */
  update(address) {
    const { q = "", sort, closed, from, to, finding, call } = address;
    const listing = JSON.stringify([q, sort, closed, from, to, finding]);
    this.picked = call ? this.subject.rows.find(({ id }) => id === call) : undefined;
    if (listing !== this.listing) {
      const top = this.shown[Math.floor(this.element.scrollTop / rowHeight)];
      const wasSorted = this.listing && JSON.parse(this.listing)[1] !== (sort ?? null);
      this.listing = listing;
      this.shown = this.list(address);
      this.body.style.height = `${this.shown.length * rowHeight}px`;
      this.element.ariaRowCount = String(this.shown.length + 1);
      this.element.scrollTop = wasSorted ? 0 : Math.max(this.shown.indexOf(top), 0) * rowHeight;
      this.drawHead();
      if (this.picked && !wasSorted) this.scrollTo(this.picked);
    }
    this.drawRows();
  }

  /** @param {Address} address */
  list(address) {
    const search = address.q?.trim().toLowerCase();
    const closed = new Set(address.closed?.split(" "));
    // Among several turns, the evidence would be lost between the other rows.
    const isEvidence = this.subject.turns.length > 1 && evidenceOf(address);
    /** @type {(row: Row | undefined) => boolean} */
    const isClosed = (row) => row !== undefined && (closed.has(row.id) || isClosed(row.parent));
    const rows = this.subject.rows.filter((row) => {
      if (!this.zoom.shows(row) || (search ? !matches(row, search) : isClosed(row.parent))) return false;
      return row.kind === "turn" ? !address.sort : !isEvidence || isEvidence(row);
    });
    /** @type {(row: Row, i: number) => boolean} */
    const isEmptyTurn = (row, i) => row.kind === "turn" && rows[i + 1]?.turn !== row.turn;
    return sorted(isEvidence ? rows.filter((row, i) => !isEmptyTurn(row, i)) : rows, this.columns, address.sort);
  }

  drawHead() {
    const cells = this.columns.map((column) => {
      const { next, order, isReversed } = sorting(column, here().sort);
      // A third click brings back the outline.
      const sort = button(column.title, `sort ${column.title}`, () => amend({ sort: isReversed ? undefined : next }));
      return h("span", { role: "columnheader", class: column.style, "aria-sort": order }, sort);
    });
    const track = h("span", { class: "track", role: "columnheader", "aria-label": "time" });
    fill(this.head, cells.toSpliced(3, 0, track));
    const ticks = this.zoom
      .ticks(track.clientWidth)
      .filter(({ time }) => (1 - this.zoom.shareAt(time)) * track.clientWidth > 45);
    fill(
      track,
      ticks.map(({ time, text }) => h("small", { style: `left: ${percent(this.zoom.shareAt(time))}` }, text)),
    );
  }

  drawRows() {
    const first = Math.floor(this.element.scrollTop / rowHeight);
    const inSight = Math.min(Math.ceil(innerHeight / rowHeight), mostInSight);
    const isEvidence = evidenceOf(here());
    const folds = h("div", { class: "folds", "aria-hidden": "true" }, foldMarks(this.zoom));
    const track = this.head.querySelector(".track");
    if (track instanceof HTMLElement)
      folds.style.cssText = `left: ${track.offsetLeft}px; width: ${track.offsetWidth}px`;
    fill(
      this.body,
      folds,
      this.shown.slice(first, first + inSight).map((row, i) => this.drawRow(row, first + i, isEvidence?.(row))),
    );
    const picked = this.body.querySelector('[aria-selected="true"]');
    if (picked) this.element.setAttribute("aria-activedescendant", picked.id);
    else this.element.removeAttribute("aria-activedescendant");
  }

  /**
   * @param {Row} row
   * @param {number} place
   * @param {boolean} [isEvidence]
   */
  drawRow(row, place, isEvidence) {
    const cells = this.columns.map(({ style, show, value }) =>
      h("span", { role: "gridcell", class: style }, show ? show(row) : String(value(row) ?? "")),
    );
    // An indent means "inside the row above", which holds only in the outline's own order.
    const isOutline = !here().sort && !here().q;
    const isOpen = !here().closed?.split(" ").includes(row.id);
    cells[0].title = cells[0].textContent ?? "";
    if (isOutline) {
      cells[0].style.paddingLeft = `${Math.min(row.depth, 5) * 0.7}rem`;
      cells[0].prepend(h("span", { class: row.isGroup ? "caret" : "leaf", "aria-hidden": "true" }));
    }
    const marks = { bad: row.isBad, held: this.notable.has(row), beside: !row.isOnPath, evident: isEvidence };
    const classes = Object.entries(marks).flatMap(([name, applies]) => (applies ? [name] : []));
    const attributes = {
      id: `row-${place}`,
      class: ["row", `of-${row.kind}`, ...classes].join(" "),
      style: `top: ${place * rowHeight}px`,
      role: "row",
      "aria-rowindex": place + 2,
      "aria-level": row.depth + 1,
      "aria-selected": String(row === this.picked),
      "aria-expanded": isOutline && row.isGroup && String(isOpen),
    };
    return h(
      "div",
      attributes,
      cells.toSpliced(3, 0, h("span", { class: "track", role: "gridcell" }, barOf(row, this.zoom))),
    );
  }

  /**
   * Opening the details is a step that Back undoes. Moving on to another row is not.
   * @param {Row} row
   */
  pick(row) {
    if (this.picked) amend({ call: row.id });
    else go({ ...here(), call: row.id });
  }

  /** @param {number} rows */
  move(rows) {
    const inSight = Math.ceil(this.element.scrollTop / rowHeight);
    const at = this.picked && this.shown.includes(this.picked) ? this.shown.indexOf(this.picked) : inSight - 1;
    const row = this.shown[clamp(at + rows, 0, this.shown.length - 1)];
    if (row) this.pick(row);
  }

  /** @param {Row} row */
  toggle(row) {
    const closed = new Set(here().closed?.split(" "));
    if (!closed.delete(row.id)) closed.add(row.id);
    if (row.isGroup) amend({ closed: [...closed].join(" ") || undefined });
  }

  /** Returns the time that a zoom keeps in place: the picked row's, or else that of a row in sight. */
  anchor() {
    const middle = Math.floor((this.element.scrollTop + this.element.clientHeight / 2) / rowHeight) - 1;
    const row =
      this.picked && this.zoom.shows(this.picked) ? this.picked : this.shown[clamp(middle, 0, this.shown.length - 1)];
    const { from, to } = this.zoom.range;
    return row ? (Math.max(row.start, from) + Math.min(row.end, to)) / 2 : (from + to) / 2;
  }

  /**
   * Scrolls the table just far enough to show a row, and returns the row's top in the window.
   * @param {Row} row
   */
  scrollTo(row) {
    const top = Math.max(this.shown.indexOf(row), 0) * rowHeight;
    const room = Math.max(this.element.clientHeight - 2 * rowHeight, 0);
    this.element.scrollTop = clamp(this.element.scrollTop, top - room, top);
    return this.body.getBoundingClientRect().top + top;
  }

  /**
   * Scrolls the table and the window, so that a row is in sight above some height.
   * @param {Row} row
   * @param {number} floor
   */
  reveal(row, floor) {
    const top = this.scrollTo(row);
    const ceiling = (document.querySelector("nav")?.offsetHeight ?? 0) + rowHeight;
    scrollBy(0, top - clamp(top, ceiling, floor - 2 * rowHeight));
    this.drawRows();
  }
}
