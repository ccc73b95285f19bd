// What the reader has chosen, and how the mouse and the keyboard change it. `run`
// is pageData in data.go.

const state = {
  view: null, // the whole run, or one turn
  inView: [], // its calls and processes
  from: 0, // the range that is zoomed to
  to: 1,
  sort: {},
  search: "",
  ordered: [], // those in the view that match the search, in the chosen order
  shown: [], // and those of them that lie in the range
  picked: null,
  pointer: null, // its last event, while it is over the table
};
let turnAt, promptAt; // from a share of a chart's width to the item there

// The whole run's report is in the page, and each turn's is in a template.
const sections = [byId("summary"), byId("tables")];
const reports = [sections.map((section) => section.cloneNode(true))];
for (const template of document.querySelectorAll("template.turn")) reports.push(template.content.children);

// A tool's total leaves out its wait for a person, so its end is that of its last part.
const overlaps = (call, from, to) => call.start <= to && call.parts.at(-1).to >= from;

function pickView(index) {
  const view = run.views[index];
  byId("turn").selectedIndex = index;
  sections.forEach((section, i) => section.replaceChildren(...reports[index][i].cloneNode(true).childNodes));
  const belongs = (call) => (call.row ? call.turn === view.turn : overlaps(call, view.from, view.to));
  Object.assign(state, { view, inView: view.turn < 0 ? run.calls : run.calls.filter(belongs), from: view.from, to: endOf(view) });
  // Each view counts its own calls from 1.
  state.inView.filter((call) => call.row).sort((a, b) => a.row - b.row).forEach((call, i) => (call.number = i + 1));
  pick(null);
  reorder();
}

// The narrowest range, in milliseconds.
const finest = 0.01;
const endOf = (view) => Math.max(view.to, view.from + finest);

function reorder() {
  const found = state.search ? state.inView.filter((call) => matches(call, state.search)) : state.inView;
  state.ordered = sorted(found, state.sort);
  for (const { key, head } of columns) {
    head.ariaSort = key !== state.sort.key ? null : state.sort.descending ? "descending" : "ascending";
  }
  zoom(state.from, state.to);
}

// zoom shows a range, moved and cut to lie within the view.
function zoom(from, to) {
  const { view } = state, length = clamp(to - from, finest, endOf(view) - view.from);
  state.from = clamp(from, view.from, endOf(view) - length);
  state.to = state.from + length;
  state.shown = state.ordered.filter((call) => overlaps(call, state.from - finest / 10, state.to + finest / 10));
  byId("rows").style.height = state.shown.length * rowHeight + "px";
  byId("calls").scrollTop = 0;
  reveal(Math.max(state.shown.indexOf(state.picked), 0));
  draw();
}

// zoomBy keeps the picked call in view, or else the middle.
function zoomBy(factor) {
  const { picked, from, to } = state, half = ((to - from) * factor) / 2;
  const middle = picked && overlaps(picked, from, to) ? picked.start + picked.total / 2 : (from + to) / 2;
  zoom(middle - half, middle + half);
}

function zoomTo(call) {
  const end = call.parts.at(-1).to, room = (end - call.start) / 4;
  zoom(call.start - room, end + room);
}

function pan(share) {
  const by = (state.to - state.from) * share;
  zoom(state.from + by, state.to + by);
}

const showAll = () => zoom(state.view.from, endOf(state.view));

function draw() {
  const { view, from, to, shown } = state;
  const [left, right] = [from, to].map((ms) => seconds(ms - view.from, (to - from) / 100));
  byId("range").textContent = `${left} to ${right}`;
  byId("track-from").textContent = left;
  byId("track-to").textContent = right;
  byId("count").textContent = `${grouped(shown.length)} of ${grouped(state.inView.length)}`;
  drawRows();
  drawOccupancy(view, from, to);
  promptAt = drawPrompts(shown);
  if (run.views.length > 1) turnAt = drawTurns(view);
  pointAtRow();
}

function pick(call) {
  state.picked = call;
  byId("details").textContent = call ? describe(call).replaceAll("\n", " · ") : "";
}

function moveBy(rows) {
  const index = clamp(state.shown.indexOf(state.picked) + rows, 0, state.shown.length - 1);
  state.pointer = null;
  pick(state.shown[index] ?? null);
  reveal(index);
  drawRows();
}

function showTip(text, event) {
  const tip = byId("tip");
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)) + "px";
  tip.style.top = Math.max(0, Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 4)) + "px";
}

// pointAtRow looks the row up afresh, since a scroll moves rows under a pointer that stands still.
function pointAtRow() {
  const { pointer } = state;
  const call = pointer && document.elementFromPoint(pointer.clientX, pointer.clientY)?.closest(".call")?.call;
  showTip(call && describe(call), pointer);
}

const page = 18; // rows
const keys = {
  "+": () => zoomBy(1 / 2),
  "=": () => zoomBy(1 / 2),
  "-": () => zoomBy(2),
  0: showAll,
  Escape: showAll,
  ArrowLeft: () => pan(-1 / 4),
  ArrowRight: () => pan(1 / 4),
  ArrowUp: () => moveBy(-1),
  ArrowDown: () => moveBy(1),
  PageUp: () => moveBy(-page),
  PageDown: () => moveBy(page),
  Home: () => moveBy(-Infinity),
  End: () => moveBy(Infinity),
  Enter: () => state.picked && zoomTo(state.picked),
};

function onKey(event) {
  // Keys on a heading's button are its own, and those with a modifier are the browser's.
  if (event.target !== event.currentTarget || event.ctrlKey || event.metaKey || event.altKey || !keys[event.key]) return;
  event.preventDefault();
  keys[event.key]();
}

// A heading sorts the largest first, then the smallest first, and then not at all.
function sortBy(key) {
  const usual = !["number", "name", "start"].includes(key);
  if (state.sort.key !== key) state.sort = { key, descending: usual };
  else state.sort = state.sort.descending === usual ? { key, descending: !usual } : {};
  reorder();
}

// While the reader drags, only a box over the graph moves. Nothing is drawn again.
function listenForDrags() {
  const graph = byId("occupancy"), selection = byId("selection");
  let start = null;
  const dragged = (event) => [start, shareAt(graph, event)].sort((a, b) => a - b);
  graph.onpointerdown = (event) => {
    start = shareAt(graph, event);
    graph.setPointerCapture(event.pointerId);
  };
  graph.onpointermove = (event) => {
    if (start === null) return;
    const [left, right] = dragged(event), width = graph.clientWidth - margin.left;
    Object.assign(selection.style, { left: margin.left + left * width + "px", width: (right - left) * width + "px" });
    selection.hidden = false;
  };
  graph.onpointercancel = () => {
    start = null;
    selection.hidden = true;
  };
  graph.onpointerup = (event) => {
    if (start === null) return;
    const [left, right] = dragged(event), at = (share) => state.from + (state.to - state.from) * share;
    graph.onpointercancel();
    if ((right - left) * graph.clientWidth < 4) showAll();
    else zoom(at(left), at(right));
  };
  graph.onkeydown = onKey;
}

function listenToTable() {
  const table = byId("calls");
  table.onkeydown = onKey;
  table.onscroll = () => {
    drawRows();
    pointAtRow();
  };
  table.onmousemove = table.onmouseleave = (event) => {
    state.pointer = event.type === "mousemove" ? event : null;
    pointAtRow();
  };
  byId("rows").onclick = (event) => {
    pick(event.target.closest(".call")?.call ?? null);
    drawRows();
  };
  byId("search").oninput = (event) => {
    state.search = event.target.value.trim().toLowerCase();
    reorder();
  };
  addEventListener("scroll", pointAtRow);
}

function listenToCharts() {
  const turns = byId("turn-chart"), prompts = byId("prompt-chart");
  const turnUnder = (event) => run.views.indexOf(turnAt(shareAt(turns, event)));
  turns.onclick = (event) => pickView(turnUnder(event) === byId("turn").selectedIndex ? 0 : turnUnder(event));
  turns.onmousemove = (event) => showTip(byId("turn").options[turnUnder(event)].text, event);
  prompts.onmousemove = (event) => showTip(describe(promptAt(shareAt(prompts, event))), event);
  turns.onmouseleave = prompts.onmouseleave = () => showTip(null);
}

buildHead(sortBy);
listenForDrags();
listenToTable();
listenToCharts();
byId("turn").onchange = (event) => pickView(event.target.selectedIndex);
byId("zoom-in").onclick = keys["+"];
byId("zoom-out").onclick = keys["-"];
byId("zoom-reset").onclick = showAll;
addEventListener("resize", draw);
matchMedia("(prefers-color-scheme: dark)").onchange = draw;
pickView(0);
