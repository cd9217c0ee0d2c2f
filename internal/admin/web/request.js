// The forwarded request beside the history. It can be megabytes, so it is loaded on demand.

/** @import {Detail, Part} from "./api.js" */
import { explain, getRequest } from "./api.js";
import { fill, find, instantiate, showText } from "./dom.js";
import { clock, dotted, exact, plural } from "./format.js";
import { prose } from "./prose.js";

const button = find("#compare");
const note = find("#request-note");
const list = find("#parts");
/** Dropped messages, and longer runs of any, are folded. They open by so many at a time. */
const opensBy = 200;
let shownRef = "";

/** @param {Detail} conversation */
export function offerRequest({ ref, gauge, turnCount, locked }) {
  const offered = gauge.compacted && turnCount > 0 && !locked;
  if (ref !== shownRef || !offered) clearRequest();
  shownRef = ref;
  find("#request").hidden = !offered;
}

/** Drops the text of the request that is shown. */
export function clearRequest() {
  list.replaceChildren();
  showText(note, "");
  find("#columns").hidden = true;
  button.textContent = "Compare with the history";
  shownRef = "";
}

/** @param {Part[]} parts @param {number} time */
function showRequest(parts, time) {
  const messages = parts.filter((part) => part.number);
  const counts = ["kept", "thinned", "trimmed", "dropped"].map((fate) => {
    const count = messages.filter((part) => part.fate === fate).length;
    return count > 0 && `${exact(count)} ${fate}`;
  });
  const recalled = messages.filter((part) => part.recalled).length;
  showText(note, dotted(`Request of ${clock(time)}`, plural(messages.length, "message"), ...counts, recalled > 0 && `${exact(recalled)} recalled from`));
  find("#columns").hidden = false;
  button.textContent = "Load the latest";
  for (const run of runsOf(parts)) {
    if (run.length > (run[0].fate === "dropped" && !run[0].recalled ? 1 : opensBy)) list.append(fold(run));
    else list.append(...run.map(row));
  }
}

/** @param {Part[]} parts @returns {Part[][]} neighbours to which the same was done */
function runsOf(parts) {
  /** @type {Part[][]} */
  const runs = [];
  for (const part of parts) {
    const run = runs.at(-1);
    if (run && labelOf(run[0]) === labelOf(part) && run[0].number && part.number) run.push(part);
    else runs.push([part]);
  }
  return runs;
}

/** @param {Part} part @returns {string} */
function labelOf({ fate, recalled, forwarded }) {
  if (recalled) return `${fate}, then recalled`;
  return fate === "kept" && forwarded ? "kept, with changes" : fate;
}

/** @param {Part[]} run @returns {HTMLElement} a button that puts the run in its place */
function fold(run) {
  const item = instantiate("#fold");
  fill(item, { what: `Show ${plural(run.length, `${run[0].fate} message`)} (${run[0].number}–${run.at(-1)?.number})` });
  find("button", item).addEventListener("click", () => {
    const rows = run.slice(0, opensBy).map(row);
    item.replaceWith(...rows, ...(run.length > opensBy ? [fold(run.slice(opensBy))] : []));
    find("pre", rows[0]).focus({ preventScroll: true });
  });
  return item;
}

/** @param {Part} part @returns {HTMLElement} */
function row(part) {
  const { number, name, fate, sent, forwarded } = part;
  const item = instantiate("#part");
  item.dataset.fate = part.recalled ? "recalled" : fate;
  item.classList.toggle("same", fate !== "dropped" && !forwarded);
  fill(item, { name: number ? `${number}. ${name}` : name, fate: labelOf(part) });
  find(".before", item).append(...prose(sent));
  find(".after", item).append(...withAdditionsMarked(sent, forwarded ?? ""));
  return item;
}

/** @param {string} sent @param {string} forwarded @returns {(Node | string)[]} */
function withAdditionsMarked(sent, forwarded) {
  // A recall comes first, and may quote the very words that follow it.
  const at = forwarded.endsWith(sent) ? forwarded.length - sent.length : forwarded.indexOf(sent);
  if (at < 0) return prose(forwarded);
  return [...marked(forwarded.slice(0, at)), ...prose(sent), ...marked(forwarded.slice(at + sent.length))];
}

/** @param {string} text @returns {Node[]} */
function marked(text) {
  const addition = document.createElement("ins");
  addition.append(...prose(text.trim()));
  return text.trim() ? [addition] : [];
}

button.addEventListener("click", async () => {
  const ref = shownRef;
  try {
    const request = await getRequest(ref);
    if (ref !== shownRef) return;
    list.replaceChildren();
    if (request) showRequest(request.parts, request.time);
    else showText(note, "No request is in memory: newer ones took its place, or it was too large. Try again after the next turn.");
  } catch (error) {
    showText(note, `Loading the request failed: ${explain(error)}.`);
  }
});
