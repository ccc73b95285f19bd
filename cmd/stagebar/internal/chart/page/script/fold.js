// An axis of time in which long pauses are folded, so that a night does not squeeze the work into a sliver.
//
//   time   |work|------------pause------------|work|
//   axis   |work|//|work|

import { hour, minute, second } from "./format.js";

/** A pause is folded from this length on. */
const leastFolded = 10 * second;

/** @param {number} least */
export function niceStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return [1, 2, 5].map((factor) => factor * power).find((step) => step >= least) ?? 10 * power;
}

const clockSteps = [15 * second, 30 * second, ...[1, 2, 5, 10, 15, 30, 60, 120, 240, 360, 720].map((n) => n * minute)];

/** @param {number} least */
export function niceTimeStep(least) {
  if (least <= 10 * second) return niceStep(least);
  return clockSteps.find((step) => step >= least) ?? niceStep(least / (24 * hour)) * 24 * hour;
}

/**
 * Maps a value between two rising lists of knots.
 * @param {number[]} from
 * @param {number[]} to
 * @param {number} value
 */
function interpolate(from, to, value) {
  let [low, high] = [0, from.length - 1];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (from[middle] <= value) low = middle;
    else high = middle;
  }
  if (value <= from[0]) return to[0] + value - from[0];
  if (value >= from[high]) return to[high] + value - from[high];
  return to[low] + ((value - from[low]) * (to[high] - to[low])) / (from[high] - from[low]);
}

export class Axis {
  /**
   * @param {Stretch} all
   * @param {Stretch[]} pauses in order
   */
  constructor(all, pauses) {
    const long = pauses.filter(({ from, to }) => to - from >= leastFolded);
    const rest = long.reduce((rest, { from, to }) => rest - (to - from), all.to - all.from);
    const room = rest * Math.min(0.06, 0.3 / long.length); // of each fold
    this.folds = rest > 0 ? long.filter(({ from, to }) => to - from > 3 * room) : [];
    this.times = [all.from, ...this.folds.flatMap(({ from, to }) => [from, to]), all.to];
    let place = 0;
    this.places = this.times.map((time, i) => {
      if (i > 0) place += i % 2 ? time - this.times[i - 1] : room;
      return place;
    });
    this.length = place;
  }

  /** @param {number} time */
  placeOf(time) {
    return interpolate(this.times, this.places, time);
  }

  /** @param {number} place */
  timeAt(place) {
    return interpolate(this.places, this.times, place);
  }

  /**
   * Returns at most that many round times within a range, none within a fold, and their step.
   * @param {Stretch} range
   * @param {number} most
   * @param {number} origin from which they are round
   */
  ticks(range, most, origin) {
    const least = (this.placeOf(range.to) - this.placeOf(range.from)) / Math.max(most, 1);
    const step = niceTimeStep(least);
    /** @type {number[]} */
    const times = [];
    for (let i = 0; i < this.times.length; i += 2) {
      const [from, to] = [Math.max(this.times[i], range.from), Math.min(this.times[i + 1], range.to)];
      const first = origin + Math.ceil((from - origin) / step) * step;
      // Work after a fold says when it began, if no round time lies in it.
      for (let time = first > to && i > 0 ? from : first; time <= to; time += step) {
        if (times.length === 0 || this.placeOf(time) - this.placeOf(times[times.length - 1]) >= 0.95 * least)
          times.push(time);
      }
    }
    return { times, step };
  }
}
