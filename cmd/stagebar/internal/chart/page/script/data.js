// Unpacks the run from the page: its index at once, and a chunk when a view needs it.

/** @param {string} id */
function elementOf(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the file is cut short: it has no ${id}`);
  return element;
}

/** @param {string} id */
function unpack(id) {
  const text = atob(elementOf(id).textContent ?? "");
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  return new Response(new Response(packed).body?.pipeThrough(new DecompressionStream("gzip"))).json();
}

/** It is empty until loadRun has returned. */
export const run = /** @type {Run} */ ({});

export async function loadRun() {
  Object.assign(run, { owners: [], sessions: [], turns: [] }, await unpack("index"));
  run.name = elementOf("name").textContent ?? "";
  run.report.headline = [...elementOf("headline").children].map((part) => part.textContent ?? "");
  run.report.findings = elementOf("findings").innerHTML;
  run.report.tables = elementOf("tables").innerHTML;
  for (const [i, session] of run.sessions.entries()) Object.assign(session, { number: i + 1, turns: [] });
  /** @type {Map<string, number>} */
  const seen = new Map();
  for (const [place, turn] of run.turns.entries()) {
    const key = `${turn.session} ${turn.number}`;
    const copies = (seen.get(key) ?? 0) + 1;
    seen.set(key, copies);
    turn.place = place;
    turn.id = copies > 1 ? `${turn.number}.${copies}` : String(turn.number);
    turn.of = run.sessions[(turn.session ?? 0) - 1];
    turn.of?.turns.push(turn);
  }
}

// The chunks follow the script, so that the first view does not wait for them.
const parsed = new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));

/** @type {Map<number, Promise<Chunk>>} */
const chunks = new Map();

/** @param {number} number */
export function loadChunk(number) {
  const chunk = chunks.get(number) ?? parsed.then(() => /** @type {Promise<Chunk>} */ (unpack(`chunk-${number}`)));
  chunks.set(number, chunk);
  return chunk;
}

/**
 * Returns a moment as the clock showed it where the page was made, which is what the text has.
 * @param {number} at
 * @param {Turn} [turn]
 */
export const wallClock = (at, turn) => new Date(run.origin + at / 1e6 + 1000 * (turn ? (turn.zone ?? 0) : run.zone));

/** @param {Session} session */
export const shortID = (session) => session.id.slice(0, idLength());

let lengthToTellApart = 0;

function idLength() {
  if (!lengthToTellApart) {
    const ids = run.sessions.map((session) => session.id).sort();
    lengthToTellApart = 8;
    for (let i = 1; i < ids.length; i++) {
      while (lengthToTellApart < ids[i - 1].length && ids[i].startsWith(ids[i - 1].slice(0, lengthToTellApart))) {
        lengthToTellApart++;
      }
    }
  }
  return lengthToTellApart;
}

/**
 * @param {PackedRow} row
 * @param {string} key as in calls.csv
 */
export const tokens = (row, key) => row.usage?.[run.figures.findIndex((figure) => figure.key === key)] ?? undefined;
