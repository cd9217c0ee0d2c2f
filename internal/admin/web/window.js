// Each model's context window, and where that figure comes from.

/** @import {Gauge, ModelWindow, Step, Windows} from "./api.js" */
import { explain, forgetWindow } from "./api.js";
import { fill, find, showItems, showResult } from "./dom.js";
import { dotted, exact } from "./format.js";
import { nameAPI } from "./names.js";

/** @type {Record<string, string>} by tokens.Source, for those that replies teach */
const taught = {
  accepted: "The provider has accepted a larger request than expected",
  learned: "Learned when the provider refused or cut a request",
  guessed: "A guess from a refused or cut request, for one conversation only",
};

/** @type {Record<string, string>} the other sources */
const stated = { configured: "set in the config", upstream: "reported by the provider", catalogue: "from abridge's built-in list of models" };

/** @type {Record<string, string>} by the reason of a compact.EventWindow */
const reasons = {
  refused: "the provider named this limit in a refusal",
  guessed: "a guess, for this conversation only",
  confirmed: "a second conversation met the same limit",
  accepted: "the provider accepted a larger request",
  known: "as the config, the provider or the built-in list says",
};

/** @param {ModelWindow} window @returns {string} */
function describeSize({ total, input }) {
  if (!total) return "unknown";
  return `${exact(total)} tokens${input ? `, ${exact(input)} for input` : ""}`;
}

/** @param {Gauge} gauge @returns {string} */
function describeSource({ believed, stated: otherwise, window, forgotten }) {
  const fallback = otherwise.total > 0 && `${describeSize(otherwise)}, ${stated[otherwise.source]}`;
  if (forgotten) return dotted("What was learned is forgotten", fallback && `The next request uses ${fallback}`);
  const cap = window > 0 && window !== believed.total && `thresholds.max_tokens limits it to ${exact(window)}`;
  if (believed.source in taught) return dotted(taught[believed.source], fallback && `Otherwise ${fallback}`, cap);
  return dotted(stated[believed.source]?.replace(/^./, (first) => first.toUpperCase()) ?? "Set it under “models” in the config", cap);
}

/** @param {Gauge} gauge @returns {string} empty until a request has been measured */
export function describeWindow(gauge) {
  return gauge.level && dotted(`Context window: ${describeSize(gauge.believed)}`, describeSource(gauge));
}

/** @param {Step} step @returns {string} */
export function describeWindowChange({ window, windowBefore, reason }) {
  const size = (/** @type {number} */ tokens) => (tokens ? exact(tokens) : "unknown");
  return dotted(`Window changed: ${size(windowBefore)} → ${size(window)}`, reasons[reason] ?? reason);
}

/** @param {Windows | undefined} windows if they are to be shown @param {boolean} locked */
export function showWindows(windows, locked) {
  find("#windows").hidden = !windows;
  if (!windows) return;
  find("#no-windows").hidden = windows.rows.length > 0;
  find("#more-windows").hidden = !windows.more;
  showItems(find("#window-rows"), "#window-row", windows.rows, (item, { model, api, scope, ref, gauge }) => {
    fill(item, { model, size: describeSize(gauge.believed), source: describeSource(gauge), about: dotted(nameAPI(api), scope && `caller ${scope.slice(0, 8)}`) });
    item.classList.toggle("forgotten", gauge.forgotten);
    const button = find("button", item);
    button.hidden = locked || gauge.forgotten || !(gauge.believed.source in taught);
    button.onclick = () => forget(model, `${ref}&${new URLSearchParams({ api, model })}`);
  });
}

/** It asks nothing first, as a true limit is soon learned again. @param {string} model @param {string} query */
async function forget(model, query) {
  try {
    await forgetWindow(query);
    showResult("good", `Forgot the learned window of “${model}”.`);
  } catch (error) {
    showResult("bad", `Forgetting the window of “${model}” failed: ${explain(error)}.`);
  }
}

/** @param {Gauge} gauge @returns {string} empty unless it is crowded */
export function describeCrowding({ crowded, fixed, usable }) {
  if (!crowded) return "";
  return (
    `The system prompt and tools take ${exact(fixed)} of the ${exact(usable)} usable tokens, so the history has little room. ` +
    "Turn off tools that the client does not need, shorten the system prompt, or give the model a larger window."
  );
}
