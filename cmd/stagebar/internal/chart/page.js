// Draws the waterfall and the occupancy line from `run`, on one time axis.
const rowHeight = 20;
const [waterfall, rows, teeth, tip] = ["waterfall", "rows", "teeth", "tip"].map((id) => document.getElementById(id));
let from = 0, to = run.wall || 1, shown = run.calls;

const share = (ms) => Math.min(Math.max((ms - from) / (to - from), 0), 1);

function add(parent, tag, className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className }));
}

// Only the rows in view exist, so the page stays quick with any number of calls.
function drawCalls() {
  rows.style.height = shown.length * rowHeight + "px";
  rows.replaceChildren();
  const first = Math.floor(waterfall.scrollTop / rowHeight);
  shown.slice(first, first + waterfall.clientHeight / rowHeight + 2).forEach((call, i) => {
    const row = add(rows, "div", "call" + (call.nested ? " nested" : "") + (call.bad ? " bad" : ""));
    row.style.top = (first + i) * rowHeight + "px";
    add(row, "span").textContent = call.name;
    const track = add(row, "div", "track");
    for (const part of call.parts.filter((part) => part.to >= from && part.from <= to)) {
      Object.assign(add(track, "b").style, {
        left: 100 * share(part.from) + "%",
        width: 100 * (share(part.to) - share(part.from)) + "%",
        background: part.color,
      });
    }
    row.onmousemove = (event) => showTip(call.details, event);
  });
}

function showTip(text, event) {
  tip.textContent = text;
  tip.hidden = false;
  tip.style.left = Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)) + "px";
  tip.style.top = Math.max(0, Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 4)) + "px";
}

function drawTeeth(selection) {
  const width = teeth.clientWidth, height = teeth.clientHeight, floor = height - 20;
  Object.assign(teeth, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = teeth.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);

  let y = floor;
  pen.moveTo(0, y);
  for (const [ms, level] of run.steps) {
    pen.lineTo(width * share(ms), y);
    y = floor * (1 - level / (run.peak + 1));
    if (ms > to) break;
    if (ms < from) pen.moveTo(0, y);
    pen.lineTo(width * share(ms), y);
  }
  pen.lineTo(width, y);
  pen.lineWidth = 1.5;
  pen.stroke();

  pen.font = "12px system-ui, sans-serif";
  pen.fillStyle = "#555";
  const digits = Math.min(6, Math.max(0, Math.ceil(-Math.log10((to - from) / 5000)) + 1));
  for (let i = 0; i <= 5; i++) {
    pen.textAlign = i === 0 ? "left" : i === 5 ? "right" : "center";
    pen.fillText(((from + ((to - from) * i) / 5) / 1000).toFixed(digits) + " s", (width * i) / 5, height - 4);
  }
  if (selection) {
    pen.fillStyle = "#0072b233";
    pen.fillRect(selection[0], 0, selection[1] - selection[0], floor);
  }
}

function zoom(start, end) {
  [from, to] = [start, end];
  shown = run.calls.filter((call) => call.parts[0].from <= to && call.parts.at(-1).to >= from);
  waterfall.scrollTop = 0;
  draw();
}

function draw() {
  drawCalls();
  drawTeeth();
}

let dragStart = null;
teeth.onpointerdown = (event) => (dragStart = event.offsetX);
teeth.onpointermove = (event) => dragStart !== null && drawTeeth([dragStart, event.offsetX]);
teeth.onpointerup = teeth.onpointerleave = (event) => {
  if (dragStart === null) return;
  const [left, right] = [dragStart, event.offsetX].sort((a, b) => a - b);
  const at = (x) => from + (to - from) * Math.min(Math.max(x / teeth.clientWidth, 0), 1);
  dragStart = null;
  if (right - left < 4) zoom(0, run.wall || 1);
  else zoom(at(left), at(right));
};
waterfall.onscroll = drawCalls;
waterfall.onmouseleave = () => (tip.hidden = true);
addEventListener("resize", draw);
draw();
