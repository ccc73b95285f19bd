// The stretch of a view that is zoomed to. The address has it in seconds from the view's start.

import { go, here } from "./address.js";
import { run, wallClock } from "./data.js";
import { clamp } from "./dom.js";
import { Axis } from "./fold.js";
import { clock, clockToSecond, minute, offset, second } from "./format.js";

/** The narrowest stretch. */
const finest = 10_000;

export class Zoom {
  /**
   * @param {Subject} subject
   * @param {Stretch[]} pauses
   */
  constructor(subject, pauses) {
    this.all = { from: subject.from, to: Math.max(subject.to, subject.from + finest) };
    this.axis = new Axis(this.all, pauses);
    this.turn = subject.turns[0];
    // People find the turns of a long session by the clock, and the calls of a turn by its start.
    this.isByClock = subject.turns.length > 1 && subject.to - subject.from > 10 * minute;
    this.range = this.all;
    this.isZoomed = false;
  }

  /** @param {Address} address */
  read({ from, to }) {
    const [start, end] = [from, to].map((text) => this.all.from + Number(text) * second);
    const range = { from: Math.max(start, this.all.from), to: Math.min(end, this.all.to) };
    this.isZoomed = range.from < range.to;
    this.range = this.isZoomed ? range : this.all;
  }

  /** The ends of the range, on the axis. */
  get places() {
    return [this.axis.placeOf(this.range.from), this.axis.placeOf(this.range.to)];
  }

  /**
   * Returns how far across the range a time is, from 0 to 1.
   * @param {number} time
   */
  shareAt(time) {
    const [left, right] = this.places;
    return clamp((this.axis.placeOf(time) - left) / (right - left), 0, 1);
  }

  /** @param {{start: number, end: number}} row */
  shows({ start, end }) {
    return !this.isZoomed || (start < this.range.to && end > this.range.from) || start === this.range.from;
  }

  /**
   * Returns the address of a stretch of the axis, moved and cut to lie within the view.
   * @param {number} left
   * @param {number} right
   * @returns {Address}
   */
  addressOf(left, right) {
    const length = Math.max(right - left, finest);
    if (length >= this.axis.length * 0.999) return { ...here(), from: undefined, to: undefined };
    const start = clamp(left, 0, this.axis.length - length);
    const [from, to] = [start, start + length].map((place) =>
      String(Number(((this.axis.timeAt(place) - this.all.from) / second).toFixed(6))),
    );
    return { ...here(), from, to };
  }

  /**
   * @param {number} factor
   * @param {number} time which stays where it is on the screen
   */
  by(factor, time) {
    const [left, right] = this.places;
    const fixed = clamp(this.axis.placeOf(time), left, right);
    go(this.addressOf(fixed - (fixed - left) * factor, fixed + (right - fixed) * factor));
  }

  /** @param {{start: number, end: number}} row */
  to({ start, end }) {
    const [left, right] = [this.axis.placeOf(start), this.axis.placeOf(end)];
    go(this.addressOf(left - (right - left) / 8, right + (right - left) / 8));
  }

  /** @param {number} share of the range */
  pan(share) {
    const [left, right] = this.places;
    if (this.isZoomed) go(this.addressOf(left + (right - left) * share, right + (right - left) * share));
  }

  reset() {
    if (this.isZoomed) go(this.addressOf(0, this.axis.length));
  }

  /**
   * @param {number} time
   * @param {number} step that the label must tell apart
   */
  label(time, step) {
    if (!this.isByClock || step < second) return offset(time - this.all.from, step);
    return (step < minute ? clockToSecond : clock)(wallClock(time + 1000, this.turn));
  }

  /** @param {number} width in pixels */
  ticks(width) {
    const midnight = -((run.origin + 1000 * (this.turn?.zone ?? 0)) % 86_400_000) * 1e6;
    const { times, step } = this.axis.ticks(this.range, width / 70, this.isByClock ? midnight : this.all.from);
    return times.map((time) => ({ time, text: this.label(time, step) }));
  }
}
