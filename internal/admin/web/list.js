/** @import {Listing, Overview, Row} from "./api.js" */
import { fill, find, instantiate, inUse, setText, showText } from "./dom.js";
import { nameProblem } from "./failures.js";
import { ago, dotted, exact, plural } from "./format.js";
import { share, showGauge } from "./gauge.js";
import { describeOrigin, shortID } from "./names.js";

const list = find("#rows");
const filter = /** @type {HTMLInputElement} */ (find("#filter"));
const only = /** @type {HTMLSelectElement} */ (find("#only"));
const pageSize = 100; // as in listing.go
/** @type {Map<string, HTMLElement>} by ref */
const items = new Map();
let skip = 0;
/** @type {Listing} that the rows answer, with their serials as held */
let shown = { filter: "", only: "", skip, held: [] };

/** @param {Listing} a @param {Listing} b @returns {boolean} */
function samePage(a, b) {
  return a.filter === b.filter && a.only === b.only && a.skip === b.skip;
}

/** @returns {Listing} what to ask for. While the list is in use, that holds its rows. */
export function wantedListing() {
  const wanted = { filter: filter.value.trim(), only: only.value, skip, held: [] };
  return samePage(wanted, shown) && inUse(list) ? shown : wanted;
}

/** @param {() => void} changed is called when the reader asks for other rows */
export function onListingChange(changed) {
  const turnTo = (/** @type {number} */ first) => {
    skip = Math.max(first, 0);
    changed();
  };
  filter.addEventListener("input", () => turnTo(0));
  only.addEventListener("change", () => turnTo(0));
  find("#newer").addEventListener("click", () => turnTo(skip - pageSize));
  find("#older").addEventListener("click", () => turnTo(skip + pageSize));
  find("#folded").addEventListener("click", () => {
    only.value = "one-off";
    turnTo(0);
  });
}

/**
 * While the list is in use its rows keep their places, and new ones go last.
 * @param {Overview} overview
 * @param {Listing} listing that the overview answers
 * @param {string} selected a ref
 */
export function showList(overview, listing, selected) {
  const { rows } = overview;
  const turned = !samePage(listing, shown);
  const keepOrder = !turned && (listing.held.length > 0 || inUse(list));
  shown = { ...listing, held: rows.map((row) => row.serial) };

  removeAllBut(rows);
  for (const row of rows) {
    const item = items.get(row.ref) ?? list.appendChild(instantiate("#row"));
    items.set(row.ref, item);
    showRow(item, row, row.ref === selected);
  }
  if (!keepOrder) arrange(rows.flatMap((row) => items.get(row.ref) ?? []));
  if (turned) list.scrollTop = 0;
  if (turned && list.getBoundingClientRect().top < 0) find("#list").scrollIntoView();
  showExtent(overview);
  if (rows.length === 0) skip = 0; // the pages have shrunk
}

/** @param {Overview} overview */
function showExtent({ rows, held, matches, folded }) {
  const last = Math.min(shown.skip + rows.length, matches);
  setText(find("#held"), exact(held));
  showText(find("#list-note"), rows.length > 0 ? "" : held > 0 ? "No conversation matches." : "No conversations yet.");
  showText(find("#folded"), folded ? `Show ${exact(folded)} more one-off request${folded === 1 ? "" : "s"}` : "");
  find("#pages").hidden = rows.length === 0 || rows.length === matches;
  setText(find("#page"), `${exact(shown.skip + 1)}–${exact(last)} of ${exact(matches)}`);
  find("#newer").toggleAttribute("disabled", shown.skip === 0);
  find("#older").toggleAttribute("disabled", last === matches);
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

/** @param {HTMLElement} item @param {Row} row @param {boolean} selected */
function showRow(item, row, selected) {
  const { id, firstWords, gauge, totals } = row;
  find("a", item).setAttribute("href", `#${row.ref}`);
  find("a", item).ariaCurrent = selected ? "true" : null;
  item.dataset.state = row.running ? "running" : "idle";
  item.classList.toggle("unnamed", !firstWords);
  showGauge(item, gauge);
  fill(item, {
    name: firstWords || id,
    share: share(gauge),
    origin: describeOrigin(row),
    about: dotted(firstWords && shortID(id), plural(row.turnCount, "turn")),
    state: row.running ? "summarizing" : ago(row.idleSeconds),
    compacted: gauge.compacted || totals.compactions ? "Compacted" : "",
    warning: gauge.relayed ? "Cannot be compacted" : gauge.crowded ? "Large system prompt" : "",
    problem: dotted(nameProblem(row.problem) || (totals.failed > 0 && `${exact(totals.failed)} failed`), row.summaryProblem && "Summary failed"),
  });
}

find("#list").addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || event.target === only) return;
  event.preventDefault();
  const stops = [filter, ...list.querySelectorAll("a")];
  stops[stops.findIndex((stop) => stop === event.target) + step]?.focus();
});
