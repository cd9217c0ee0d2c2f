/** @import {Overview, Row} from "./api.js" */
import { fill, find, instantiate, inUse, setText, showText } from "./dom.js";
import { ago, dotted, exact, plural } from "./format.js";
import { share, showGauge } from "./gauge.js";

const list = find("#rows");
const maxItems = 200;
/** @type {Map<string, HTMLElement>} by ref */
const items = new Map();
let shownFilter = "";

/**
 * While the list is in use its rows keep their places, and new ones go last.
 * @param {Overview} overview
 * @param {string} filter that the overview answers
 * @param {string} selected a ref
 */
export function showList({ rows, held, more }, filter, selected) {
  const keepOrder = filter === shownFilter && inUse(list) && rows.length > 0;
  if (filter !== shownFilter) list.scrollTop = 0;
  shownFilter = filter;

  // With more to list, a row that is absent may only have fallen behind.
  if (!keepOrder || !more) removeAllBut(rows);
  for (const row of rows) {
    if (!items.has(row.ref) && items.size < maxItems) items.set(row.ref, list.appendChild(instantiate("#row")));
    const item = items.get(row.ref);
    if (item) showRow(item, row);
  }
  if (!keepOrder) arrange(rows.flatMap((row) => items.get(row.ref) ?? []));
  for (const [ref, item] of items) find("a", item).ariaCurrent = ref === selected ? "true" : null;

  setText(find("#held"), exact(held));
  const none = rows.length === 0 ? "No conversation matches." : "";
  showText(find("#list-note"), more ? `Showing the latest ${rows.length}. Filter to find others.` : none);
}

/** @param {string} ref */
export function focusRow(ref) {
  items.get(ref)?.querySelector("a")?.focus();
}

/** @param {Row[]} rows */
function removeAllBut(rows) {
  const refs = new Set(rows.map((row) => row.ref));
  for (const [ref, item] of items) {
    if (refs.has(ref)) continue;
    item.remove();
    items.delete(ref);
  }
}

/** Moving an element drops its focus, so the others move around that one. @param {HTMLElement[]} wanted */
function arrange(wanted) {
  if (wanted.every((item, index) => list.children[index] === item)) return;
  const fixed = Math.max(0, wanted.findIndex((item) => item.contains(document.activeElement)));
  wanted[fixed].before(...wanted.slice(0, fixed));
  wanted[fixed].after(...wanted.slice(fixed + 1));
}

/** @param {HTMLElement} item @param {Row} row */
function showRow(item, row) {
  const failed = row.status >= 400;
  find("a", item).setAttribute("href", `#${row.ref}`);
  item.dataset.state = row.running ? "running" : failed ? "failed" : "idle";
  showGauge(item, row.gauge);
  fill(item, {
    id: row.id,
    tag: row.gauge.relayed ? "not compacted" : row.gauge.crowded ? "crowded" : "",
    share: share(row.gauge),
    about: dotted(row.model, plural(row.totals.requests, "turn")),
    state: row.running ? "summarizing" : dotted(failed && `status ${row.status}`, ago(row.idleSeconds)),
  });
}

find("#list").addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const stops = [find("#filter"), ...list.querySelectorAll("a")];
  stops[stops.findIndex((stop) => stop === event.target) + step]?.focus();
});
