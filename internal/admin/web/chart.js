/** @import {Detail, Turn} from "./api.js" */
import { find, setText } from "./dom.js";
import { clock, dotted, exact, short } from "./format.js";

const svg = /** @type {SVGSVGElement} */ (find("#chart"));
const zoom = /** @type {HTMLInputElement} */ (find("#zoom"));
const margin = { top: 12, right: 52, bottom: 24, left: 42 };
const labelHeight = 13;

/** @type {Turn[]} */
let turns = [];
let gauge = { usable: 0, warn: 0, danger: 0 };
let first = 1; // the number of turns[0]
let cursor = Infinity; // the number of the turn being read; the latest if beyond it

/** @param {Detail} conversation */
export function showChart(conversation) {
  turns = conversation.turns ?? [];
  gauge = conversation.gauge;
  first = conversation.turnCount - turns.length + 1;
  draw();
}

/**
 * @param {string} name
 * @param {string} className
 * @param {Record<string, string | number>} attributes
 * @param {string} [text]
 */
function add(name, className, attributes, text = "") {
  const element = document.createElementNS(svg.namespaceURI, name);
  for (const [key, value] of Object.entries({ class: className, ...attributes })) element.setAttribute(key, `${value}`);
  element.textContent = text;
  svg.append(element);
}

/** @param {number} least @returns {number} 1, 2 or 5 times a power of ten */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/** @returns {number} pixels between two turns */
function turnWidth() {
  return (svg.clientWidth - margin.left - margin.right) / Math.max(turns.length - 1, 1);
}

/** @returns {number} the index of the turn being read */
function cursorIndex() {
  return Math.max(0, Math.min(cursor - first, turns.length - 1));
}

function draw() {
  svg.replaceChildren();
  find("figure").hidden = turns.length === 0;
  if (turns.length === 0 || svg.clientWidth === 0) return;

  const highest = Math.max(1, gauge.usable, ...turns.flatMap((turn) => [turn.sent, turn.forwarded]));
  const canZoom = gauge.usable > 0 && highest > 1.5 * gauge.usable;
  find("#zoom-label").hidden = !canZoom;
  const ceiling = canZoom && zoom.checked ? 1.1 * gauge.usable : highest;
  const floor = svg.clientHeight - margin.bottom;
  const width = turnWidth();
  /** @type {Scale} */
  const scale = {
    x: (index) => margin.left + index * width,
    y: (tokens) => floor - ((floor - margin.top) * tokens) / ceiling,
    across: { x1: margin.left, x2: svg.clientWidth - margin.right },
  };
  drawAxes(scale, ceiling);
  drawThresholds(scale);
  drawTurns(scale);
  drawCursor(scale);
}

/** @typedef {{x: (index: number) => number, y: (tokens: number) => number, across: {x1: number, x2: number}}} Scale */

/** @param {Scale} scale @param {number} ceiling */
function drawAxes({ x, y, across }, ceiling) {
  for (let tokens = 0; tokens <= ceiling; tokens += roundStep(ceiling / 5)) {
    add("line", "grid", { ...across, y1: y(tokens), y2: y(tokens) });
    add("text", "end", { x: margin.left - 8, y: y(tokens) }, short(tokens));
  }
  const every = roundStep(48 / turnWidth());
  turns.forEach((_, index) => {
    if ((first + index) % every === 0) add("text", "middle", { x: x(index), y: y(0) + 15 }, `${first + index}`);
  });
}

/** @param {Scale} scale */
function drawThresholds({ y, across }) {
  if (!gauge.usable) return;
  const [warn, danger] = [y(gauge.warn), y(gauge.danger)];
  const spread = Math.max(0, labelHeight - (warn - danger)) / 2;
  add("line", "threshold warn", { ...across, y1: warn, y2: warn });
  add("line", "threshold danger", { ...across, y1: danger, y2: danger });
  add("text", "warn", { x: across.x2 + 8, y: warn + spread }, "warn");
  add("text", "danger", { x: across.x2 + 8, y: danger - spread }, "danger");
}

/** @param {Scale} scale */
function drawTurns({ x, y }) {
  const sent = turns.map((turn, index) => `${x(index)},${y(turn.sent)}`);
  const forwarded = turns.map((turn, index) => `${x(index)},${y(turn.forwarded)}`);
  add("polygon", "forwarded", { points: [`${x(0)},${y(0)}`, ...forwarded, `${x(turns.length - 1)},${y(0)}`].join(" ") });
  add("polyline", "sent", { points: sent.join(" ") });
  add("polyline", "forwarded", { points: forwarded.join(" ") });
  turns.forEach((turn, index) => {
    const [cx, cy] = [x(index), y(turn.forwarded)];
    if (turn.compacted) add("circle", "compaction", { cx, cy, r: 4 });
    if (turn.failed) add("path", "failed", { d: `M${cx - 4},${cy - 4}l8,8m0,-8l-8,8` });
  });
}

/** @param {Scale} scale */
function drawCursor({ x, y }) {
  const index = cursorIndex();
  const turn = turns[index];
  if (cursor !== Infinity) add("line", "cursor", { x1: x(index), x2: x(index), y1: 0, y2: y(0) });
  add("circle", "sent", { cx: x(index), cy: y(turn.sent), r: 3 });
  add("circle", "forwarded", { cx: x(index), cy: y(turn.forwarded), r: 3 });

  const readout = dotted(
    `Turn ${exact(first + index)}`,
    clock(turn.time),
    `${exact(turn.sent)} sent`,
    `${exact(turn.forwarded)} forwarded`,
    turn.cached > 0 && `${exact(turn.cached)} cached`,
    turn.compacted && "compacted",
    turn.swept && "old recalled passages removed",
    turn.recalled && "with recalled passages",
    turn.failed && "failed",
  );
  setText(find("#readout"), readout);
  svg.ariaValueMin = `${first}`;
  svg.ariaValueMax = `${first + turns.length - 1}`;
  svg.ariaValueNow = `${first + index}`;
  svg.ariaValueText = readout;
}

/** @param {number} index of a turn, or Infinity to follow the latest */
function moveCursor(index) {
  cursor = first + index;
  draw();
}

svg.addEventListener("keydown", (event) => {
  const index = { ArrowLeft: cursorIndex() - 1, ArrowRight: cursorIndex() + 1, Home: 0, End: Infinity }[event.key];
  if (index === undefined || event.altKey || event.metaKey) return;
  event.preventDefault();
  moveCursor(index);
});
for (const type of /** @type {const} */ (["pointerdown", "pointermove"])) {
  svg.addEventListener(type, (event) => moveCursor(Math.round((event.offsetX - margin.left) / turnWidth())));
}
svg.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && moveCursor(Infinity));
svg.addEventListener("blur", () => moveCursor(Infinity));
zoom.addEventListener("change", draw);
new ResizeObserver(draw).observe(svg);
