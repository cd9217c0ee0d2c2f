/** @import {Detail, Failure, Listing, Overview, Windows} from "./api.js" */
import { getConversation, getFailures, getOverview, getWindows, Refusal } from "./api.js";
import { showConversation } from "./conversation.js";
import { find, inUse, showText } from "./dom.js";
import { showFailures } from "./failures.js";
import { focusRow, onListingChange, showList, wantedListing } from "./list.js";
import { takeToken } from "./token.js";
import { showTotals } from "./totals.js";
import { showWindows } from "./window.js";

const refreshMs = 1000;
const wide = matchMedia("(min-width: 60rem)"); // as in page.css
const filter = find("#filter");
const panel = find("#panel");

let shown = ""; // the view in the panel: "failures", "windows" or a conversation's ref
let latestRefresh = 0;
let timer = 0;

/** @returns {string} the view that the address names, if any */
function chosen() {
  return location.hash.slice(1);
}

/** @param {Overview} overview @returns {string} the view to show */
function choose({ rows, held, totals }) {
  if (chosen() || !wide.matches) return chosen();
  if (held === 0) return totals.failed ? "failures" : "";
  return shown && (scrollY > 0 || inUse(panel)) ? shown : (rows[0]?.ref ?? shown);
}

/** @typedef {{ref: string, conversation?: Detail, failures?: Failure[], windows?: Windows}} Panel */

/** @param {string} view @returns {Promise<Panel>} */
async function loadPanel(view) {
  if (view === "failures") return { ref: "", failures: await getFailures() };
  if (view === "windows") return { ref: "", windows: await getWindows() };
  return { ref: view, conversation: view ? await getConversation(view) : undefined };
}

/** @param {Listing} listing @returns {Promise<Panel & {overview: Overview, view: string} | {problem: string}>} */
async function load(listing) {
  try {
    const overview = await getOverview(listing);
    const view = choose(overview);
    return { overview, view, ...(await loadPanel(view)) };
  } catch (error) {
    return {
      problem:
        error instanceof Refusal
          ? `The dashboard's request was refused (${error.message}). If the token has changed, reload the page.`
          : "Cannot reach abridge. Check that it is running; this page keeps trying, and shows what it last saw.",
    };
  }
}

/** Loads and shows everything, unless a later refresh overtakes it, and schedules the next. */
async function refresh() {
  clearTimeout(timer);
  takeToken();
  const turn = ++latestRefresh;
  const listing = wantedListing();
  const loaded = await load(listing);
  if (turn !== latestRefresh) return;
  if (!document.hidden) timer = setTimeout(refresh, refreshMs);
  if ("problem" in loaded) return showConnection(loaded.problem);

  if (loaded.view !== shown && chosen()) find("#result").hidden = true;
  shown = loaded.view;
  showPage(loaded.overview);
  showList(loaded.overview, listing, shown);
  showConversation(loaded.ref, loaded.conversation);
  showFailures(loaded.failures);
  showWindows(loaded.windows, loaded.overview.locked);
  showConnection("");
}

/** @param {Overview} overview */
function showPage({ baseURL, notice, locked, totals, held }) {
  const empty = held === 0 && totals.failed === 0 && !chosen();
  showText(find("#notice"), notice);
  find("#locked").hidden = !locked;
  find("#empty").hidden = !empty;
  find("#board").hidden = empty;
  find("#board").classList.toggle("chosen", Boolean(chosen()));
  showText(find("#base-url"), baseURL);
  showText(find("#base-url-export"), baseURL && `export OPENAI_BASE_URL=${baseURL}`);
  showTotals(totals);
}

/** Unlike other text, this does not wait for a selection to end. @param {string} problem empty if there is none */
function showConnection(problem) {
  const [status, banner] = [find("#connection"), find("#offline")];
  const words = problem ? "Disconnected" : "Live";
  if (status.textContent === words && banner.textContent === problem) return;
  document.body.dataset.connection = problem ? "lost" : "live";
  [status.textContent, banner.textContent, banner.hidden] = [words, problem, !problem];
}

addEventListener("hashchange", async () => {
  const previous = shown;
  await refresh();
  if (wide.matches) return;
  // A narrow screen shows the list or the panel, so focus has to follow.
  if (chosen()) panel.focus();
  else focusRow(previous);
});

// Working in the panel chooses its conversation, so that a more recent one does not replace it.
for (const type of ["pointerdown", "focusin"]) {
  panel.addEventListener(type, () => {
    if (!chosen() && shown) history.replaceState(null, "", `#${shown}`);
  });
}

addEventListener("keydown", (event) => {
  if (event.target === filter || event.ctrlKey || event.metaKey) return;
  if (event.key === "/") {
    event.preventDefault();
    filter.focus();
  } else if (event.key === "Escape") {
    if (wide.matches) focusRow(shown);
    else location.hash = "";
  }
});

// Enter on the chosen row moves on to its conversation, past the rest of the list.
find("#rows").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.target instanceof HTMLAnchorElement) || event.target.hash !== location.hash) return;
  event.preventDefault();
  panel.focus();
});

onListingChange(refresh);
wide.addEventListener("change", refresh);
document.addEventListener("visibilitychange", refresh);
refresh();
