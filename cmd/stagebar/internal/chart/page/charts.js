// The three charts: turns, occupancy and prompts. Each draws at most one bar or
// step for each pixel, so a frame costs about the same however long the run is.

const byId = (id) => document.getElementById(id);
const themeColor = (name) => getComputedStyle(document.documentElement).getPropertyValue("--" + name);
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

// The room around a chart for its scales, in pixels.
const margin = { left: 46, top: 8, bottom: 20 };

// openChart clears a canvas, and returns its pen and the box to draw in.
function openChart(canvas) {
  const width = canvas.clientWidth, height = canvas.clientHeight;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  return { pen, width: Math.max(width - margin.left, 1), floor: height - margin.bottom, height: height - margin.bottom - margin.top };
}

// shareAt returns how far across a chart the pointer is, from 0 to 1.
function shareAt(canvas, event) {
  const box = canvas.getBoundingClientRect();
  return clamp((event.clientX - box.left - margin.left) / (box.width - margin.left), 0, 1);
}

// roundStep returns the least of 1, 2, 5, 10, 20 and so on that is at least step.
function roundStep(step) {
  const power = 10 ** Math.floor(Math.log10(step));
  return [1, 2, 5, 10].map((factor) => factor * power).find((round) => round >= step);
}

// drawScale draws level lines up to top, and returns a function from a value to its y.
function drawScale({ pen, width, floor, height }, top, leastStep, label) {
  const step = Math.max(roundStep((top * 22) / height), leastStep);
  const y = (value) => floor - (height * value) / top;
  pen.textAlign = "right";
  for (let value = 0; value <= top; value += step) {
    pen.fillStyle = themeColor("rule");
    pen.fillRect(margin.left, Math.round(y(value)), width, 1);
    pen.fillStyle = themeColor("faint");
    pen.fillText(label(value), margin.left - 5, y(value) + 4);
  }
  return y;
}

// drawLabels writes labels, each with its share of the width, under a chart. It
// leaves out any that would touch the one before.
function drawLabels({ pen, width, floor }, labels) {
  pen.fillStyle = themeColor("faint");
  pen.textAlign = "left";
  let free = 0;
  for (const { share, text } of labels) {
    const length = pen.measureText(text).width;
    const x = clamp(margin.left + width * share - length / 2, 0, margin.left + width - length);
    if (x < free) continue;
    pen.fillText(text, x, floor + 16);
    free = x + length + 10;
  }
}

// seconds writes milliseconds as seconds, with the digits that tell steps of that size apart.
function seconds(ms, step) {
  return (ms / 1000).toFixed(clamp(Math.ceil(-Math.log10(step / 1000)), 0, 6)) + " s";
}

// peaksByPixel returns the most calls in flight within each of width equal parts of a range.
function peaksByPixel(steps, from, to, width) {
  const peaks = new Array(width);
  let next = 0, level = 0;
  for (let x = 0; x < width; x++) {
    const left = from + ((to - from) * x) / width, right = from + ((to - from) * (x + 1)) / width;
    while (next < steps.length && steps[next][0] <= left) level = steps[next++][1];
    peaks[x] = level;
    while (next < steps.length && steps[next][0] < right) {
      level = steps[next++][1];
      peaks[x] = Math.max(peaks[x], level);
    }
  }
  return peaks;
}

// drawOccupancy counts its axis from the start of the view, as a turn's own report does.
function drawOccupancy(view, from, to) {
  const chart = openChart(byId("inFlight"));
  const peaks = peaksByPixel(view.steps, from, to, Math.floor(chart.width));
  const y = drawScale(chart, Math.max(1, ...peaks), 1, String);
  chart.pen.fillStyle = themeColor("wire");
  peaks.forEach((peak, x) => chart.pen.fillRect(margin.left + x, y(peak), 1, chart.floor - y(peak)));

  const step = roundStep(((to - from) * 70) / chart.width), labels = [];
  for (let i = Math.ceil((from - view.from) / step); view.from + i * step <= to; i++) {
    labels.push({ share: (view.from + i * step - from) / (to - from), text: seconds(i * step, step) });
  }
  drawLabels(chart, labels);
}

// drawBars draws a bar for each item, and returns a function from a share of the
// width to the item there. Where they are too many, each bar stands for
// several: it is one that must be seen, or else the largest.
function drawBars(canvas, items, { size, mustSee, scaleLabel, itemLabel, paint }) {
  const chart = openChart(canvas);
  const bars = new Array(Math.min(items.length, Math.ceil(chart.width / 2)));
  items.forEach((item, i) => {
    const at = Math.floor((i * bars.length) / items.length);
    if (!bars[at] || (mustSee(item) - mustSee(bars[at]) || size(item) - size(bars[at])) > 0) bars[at] = item;
  });
  const y = drawScale(chart, Math.max(1, ...bars.map(size)), 1, scaleLabel);
  const each = chart.width / bars.length, thick = Math.min(each * (each > 4 ? 0.8 : 1), 60);
  bars.forEach((item, i) => {
    // fill paints the bar from the floor up to a value, or only a cap at that value.
    const fill = (color, value, cap) => {
      chart.pen.fillStyle = color;
      chart.pen.fillRect(margin.left + each * (i + 0.5) - thick / 2, y(value), thick, cap ?? chart.floor - y(value));
    };
    paint(item, fill);
  });
  const every = Math.ceil(70 / each);
  drawLabels(chart, bars.map((item, i) => ({ share: (i + 0.5) / bars.length, text: itemLabel(item) })).filter((_, i) => i % every === 0));
  return (share) => bars[Math.min(Math.floor(share * bars.length), bars.length - 1)];
}

const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;

function drawTurns(picked) {
  const usual = themeColor(picked.turn < 0 ? "wire" : "other"), marked = themeColor("wire");
  return drawBars(byId("turn-chart"), run.views.slice(1), {
    size: (view) => view.active,
    mustSee: (view) => view === picked,
    scaleLabel: (ms) => (ms < 1000 ? ms + " ms" : compact(ms / 1000) + " s"),
    itemLabel: (view) => "turn " + (view.turn + 1),
    paint: (view, fill) => fill(view === picked ? marked : usual, view.active),
  });
}

// drawPrompts counts in tokens if any call has them, and otherwise in bytes.
function drawPrompts(calls) {
  const models = calls.filter((call) => call.kind === "model");
  const unit = models.some((call) => call.input) ? "input" : "promptBytes";
  const sized = models.filter((call) => call[unit]).sort((a, b) => a.number - b.number);
  byId("prompts").hidden = sized.length === 0;
  byId("prompt-unit").textContent = unit === "input" ? "input tokens" : "bytes";
  byId("cache-key").hidden = !sized.some((call) => call.cached !== undefined);
  byId("break-key").hidden = !sized.some((call) => call.break);
  const [whole, cached, broken] = ["wire-first_byte", "tool", "bad"].map(themeColor);
  return drawBars(byId("prompt-chart"), sized, {
    size: (call) => call[unit],
    mustSee: (call) => Boolean(call.break) || call.cached === 0,
    scaleLabel: compact,
    itemLabel: (call) => "#" + call.number,
    paint(call, fill) {
      fill(whole, call[unit]);
      if (call.cached) fill(cached, Math.min(call.cached, call[unit]));
      if (call.break) fill(broken, call[unit], 4);
    },
  });
}

