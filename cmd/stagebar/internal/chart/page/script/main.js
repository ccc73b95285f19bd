// Draws the level that the address names: the overview, a session or a turn. While it is at
// work, the main element is aria-busy.

import { follow, here, link } from "./address.js";
import { loadRun, run } from "./data.js";
import { detail } from "./detail.js";
import { fill, h, note } from "./dom.js";
import { navigation } from "./nav.js";
import { overview } from "./overview.js";
import { sweepPlots } from "./plot.js";
import { loadSubject, placeOf } from "./subject.js";

const nav = h("nav", { "aria-label": "Where you are" });
const main = h("main", { "aria-busy": "true" });
const withoutScript = document.getElementById("report");

/** @type {{view: View, place: string, address: Address} | undefined} */
let shown;
let latest = 0;

/**
 * @param {Address} address
 * @returns {Promise<View>}
 */
async function viewOf(address) {
  const { session, turn, isMissing } = placeOf(address);
  if (isMissing) {
    const text = h("h1", { tabindex: -1 }, `This page has no such ${address.turn ? "turn" : "session"}`);
    return { element: h("div", {}, text, link({}, {}, "Show all that it has")), update() {} };
  }
  return run.ofMany && !session && !turn ? overview() : detail(await loadSubject(address));
}

/** Returns a function that puts the focus, and what has it, back where they are now. */
function holdStill() {
  const focused = document.activeElement;
  const key = focused instanceof HTMLElement ? focused.dataset.key : undefined;
  const [top, scroll] = [focused?.getBoundingClientRect().top ?? 0, scrollY];
  const scrollers = () => [...main.querySelectorAll("div")].filter((div) => div.dataset.scrolls);
  const lefts = new Map(scrollers().map((div) => [div.dataset.scrolls, div.scrollLeft]));
  return () => {
    for (const div of scrollers()) {
      if (lefts.get(div.dataset.scrolls)) div.scrollLeft = lefts.get(div.dataset.scrolls) ?? 0;
    }
    const again = key && document.querySelector(`[data-key="${CSS.escape(key)}"]`);
    if (!(again instanceof HTMLElement)) return scrollTo(0, scroll);
    again.focus({ preventScroll: true });
    if (!key?.startsWith("more ")) scrollBy(0, again.getBoundingClientRect().top - top);
  };
}

/** @param {boolean} isReturn by Back or Forward */
async function draw(isReturn) {
  const address = here();
  const drawing = ++latest;
  const place = JSON.stringify([address.session, address.turn, address.calls]);
  const before = shown;
  const isNew = before?.place !== place;
  main.ariaBusy = "true";
  const view = isNew ? await viewOf(address) : before.view;
  if (drawing !== latest) return;
  const restore = holdStill();
  if (isNew) fill(main, view.element);
  fill(nav, navigation(address));
  view.update(address);
  shown = { view, place, address };
  const isMove = isNew && Boolean(before?.place); // and not the first view, or the same one afresh
  if (isMove) {
    scrollTo(0, 0);
    main.querySelector("h1")?.focus({ preventScroll: true });
  } else restore();
  if (isReturn && history.state) scrollTo(0, history.state.scroll);
  else if (isMove || ["call", "finding"].some((key) => address[key] && address[key] !== before?.address[key])) {
    view.reveal?.();
  }
  sweepPlots();
  main.ariaBusy = "false";
}

/** @param {unknown} error */
function fail(error) {
  fill(main, note(`This view cannot be drawn: ${error instanceof Error ? error.message : error}.`));
  main.ariaBusy = "false";
  if (withoutScript) withoutScript.hidden = false;
  reportError(error);
}

/** A canvas follows neither the window's width nor its theme by itself. */
function drawAfresh() {
  if (shown) shown.place = "";
  draw(false).catch(fail);
}

async function start() {
  withoutScript?.before(nav, main);
  withoutScript?.setAttribute("hidden", "");
  await loadRun();
  withoutScript?.remove();
  follow((isReturn) => draw(isReturn).catch(fail));
  let width = innerWidth;
  addEventListener("resize", () => {
    if (width !== innerWidth) drawAfresh();
    width = innerWidth;
  });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAfresh);
  await draw(false);
}

start().catch(fail);
