// The table of calls, with a waterfall in its last column. Only the rows in view
// exist, so it stays quick with any number of calls.

const rowHeight = 22;
const grouped = (count) => count?.toLocaleString("en") ?? "";

// A wide column is left out on a narrow screen.
const columns = [
  { key: "number", title: "#", wide: true, text: (call) => call.number ?? "" },
  { key: "name", title: "call", text: (call) => call.name + (call.bad ? ` (${call.status})` : "") },
  { key: "start", title: "start", wide: true, text: (call) => startOf(call) },
  { key: "total", title: "total", text: (call) => call.totalText },
  { key: "first", title: "first token", wide: true, text: (call) => call.firstText ?? "" },
  { key: "input", title: "tokens in", wide: true, text: (call) => grouped(call.input) },
  { key: "cached", title: "cached", wide: true, text: (call) => grouped(call.cached) },
  { key: "output", title: "out", wide: true, text: (call) => grouped(call.output) },
];

function add(parent, tag, className = "", text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

const startOf = (call) => ((call.start - state.view.from) / 1000).toFixed(3) + "s";

// describe returns all that is known of a call, a line for each thing.
function describe(call) {
  const what = call.number ? `#${call.number}, ${call.kind} call` : call.kind;
  const status = call.status ? ", " + call.status : "";
  return [call.name, what + status, `${call.totalText}, from ${startOf(call)}`, call.details].filter(Boolean).join("\n");
}

function buildHead(onSort) {
  for (const column of columns) {
    const cell = add(byId("head"), "span", column.wide ? "wide" : column.key);
    cell.role = "columnheader";
    add(cell, "button", "", column.title).onclick = () => onSort(column.key);
    column.head = cell;
  }
  const axis = add(byId("head"), "span", "track");
  add(axis, "span").id = "track-from";
  add(axis, "span").id = "track-to";
}

// sorted returns calls in the order that the reader asked for. Unknown values come last.
function sorted(calls, { key, descending }) {
  const order = (a, b) => {
    if (a[key] === undefined || b[key] === undefined) return (a[key] === undefined) - (b[key] === undefined);
    return (a[key] < b[key] ? -1 : +(a[key] > b[key])) * (descending ? -1 : 1);
  };
  return key ? calls.toSorted(order) : calls;
}

function matches(call, search) {
  call.searchText ??= [call.name, call.kind, call.status ?? "", call.details].join("\n").toLowerCase();
  return call.searchText.includes(search);
}

function drawRows() {
  const table = byId("calls"), rows = byId("rows"), { shown, from, to, sort } = state;
  const percent = (ms) => 100 * clamp((ms - from) / (to - from), 0, 1);
  rows.style.height = shown.length * rowHeight + "px";
  rows.replaceChildren();
  table.ariaRowCount = shown.length + 1;
  table.removeAttribute("aria-activedescendant");
  const first = Math.floor(table.scrollTop / rowHeight);
  shown.slice(first, first + table.clientHeight / rowHeight + 2).forEach((call, i) => {
    const row = add(rows, "div", "call" + (call.bad ? " bad" : "") + (call.status === "inferred" ? " upper-bound" : ""));
    Object.assign(row, { call, id: "row-" + (first + i), role: "row", ariaRowIndex: first + i + 2, ariaSelected: call === state.picked });
    row.style.top = (first + i) * rowHeight + "px";
    for (const column of columns) {
      add(row, "span", column.wide ? "wide" : column.key, column.text(call)).role = "gridcell";
    }
    // An indent means "inside the call above", which holds only in the run's own order.
    if (call.depth && !sort.key && !state.search) row.querySelector(".name").style.paddingLeft = Math.min(call.depth, 5) * 0.8 + "rem";
    const track = add(row, "span", "track");
    for (const part of call.parts.filter((part) => part.to >= from && part.from <= to)) {
      Object.assign(add(track, "b").style, {
        left: percent(part.from) + "%",
        width: percent(part.to) - percent(part.from) + "%",
        background: `var(--${part.row.replace(".", "-")})`,
      });
    }
    if (call === state.picked) table.setAttribute("aria-activedescendant", row.id);
  });
}

// reveal scrolls the table just far enough to show a row.
function reveal(index) {
  const table = byId("calls"), top = index * rowHeight, room = table.clientHeight - 2 * rowHeight;
  table.scrollTop = clamp(table.scrollTop, top - room, top);
}

