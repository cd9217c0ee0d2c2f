/** @import {Detail, Gauge, Step} from "./api.js" */
import { abort, forget, Refusal } from "./api.js";
import { showChart } from "./chart.js";
import { describeCosts, describeOutgrown } from "./cost.js";
import { fill, find, instantiate, setText, showText } from "./dom.js";
import { dotted, exact, plural } from "./format.js";
import { share, showGauge } from "./gauge.js";
import { describeCrowding, describeWindow, describeWindowChange } from "./window.js";

const article = find("#conversation");
const abortResult = find("#abort-result");
const forgetResult = find("#forget-result");
let shownRef = "";
let wasRunning = false;

/** @param {string} ref empty if none is chosen @param {Detail | undefined} conversation */
export function showConversation(ref, conversation) {
  if (ref !== shownRef) reset();
  shownRef = ref;
  article.hidden = !conversation;
  find("#missing").hidden = !ref || Boolean(conversation);
  if (!conversation) return;

  const { id, scope, model, api, status, gauge, totals } = conversation;
  fill(article, {
    id,
    about: dotted(
      model,
      api && `${api} API`,
      scope && `scope ${scope.slice(0, 8)}`,
      plural(totals.requests, "turn"),
      plural(totals.compactions, "compaction"),
      status >= 400 && `latest reply: status ${status}`,
    ),
    cost: dotted(...describeCosts(totals).flatMap(({ paid, against }) => [`${paid} with abridge`, against]), describeOutgrown(totals)),
    fill: totals.requests ? describeFill(gauge) : "Its first reply has not ended yet.",
    level: gauge.usable ? share(gauge) : "",
  });
  showGauge(find(".fill", article), gauge);
  showText(find("#window"), describeWindow(gauge));
  showText(find("#crowded"), describeCrowding(gauge));
  showText(find("#relayed"), describeRelaying(gauge));
  showRunning(conversation.running);
  for (const button of article.querySelectorAll("button")) button.hidden = conversation.locked;
  showChart(conversation);
  showAddedText(conversation);
  showSteps(conversation.steps ?? []);
}

/** Drops what belonged to the previous conversation, above all a selection, which would hold its text in place. */
function reset() {
  if (getSelection()?.containsNode(article, true)) getSelection()?.removeAllRanges();
  for (const block of article.querySelectorAll("pre")) block.scrollTop = 0;
  setText(abortResult, "");
  forgetResult.hidden = true;
}

/** @param {Gauge} gauge @returns {string} */
function describeFill({ tokens, usable }) {
  if (!usable) return `${exact(tokens)} tokens. The window is unknown; set it under “models” in the config.`;
  return `${exact(tokens)} of ${exact(usable)} usable tokens`;
}

/** @param {Gauge} gauge @returns {string} empty unless the latest request could not be compacted */
function describeRelaying({ relayed }) {
  if (!relayed) return "";
  return relayed === "server-compacts"
    ? "Not compacted: the client asks the provider to compact, with context_management."
    : "Not compacted: the history is on the provider's server, and the request holds only what is new. Have the client send the whole history.";
}

/** @param {boolean} running */
function showRunning(running) {
  if (running && !wasRunning) setText(abortResult, "");
  if (!running && document.activeElement === find("#abort")) find("#panel").focus({ preventScroll: true });
  find("#running").hidden = !running;
  wasRunning = running;
}

/** @param {Detail} conversation */
function showAddedText(conversation) {
  fill(article, { ...conversation.text, textNote: explainNoText(conversation) });
  for (const block of article.querySelectorAll("details")) block.hidden = !find("pre", block).textContent;
}

/** @param {Detail} conversation @returns {string} empty if there is text */
function explainNoText({ text, textEvicted, locked }) {
  if (locked) return "Hidden. Open the link that abridge printed when it last started.";
  if (textEvicted) return "The dashboard let this text go to bound its memory. The model still gets it.";
  return Object.values(text).some(Boolean) ? "" : "Nothing: the latest request went out with its whole history.";
}

/** @param {Step[]} steps oldest first */
function showSteps(steps) {
  const list = find("#steps");
  find("#activity").hidden = steps.length === 0;
  while (list.children.length > steps.length) list.lastElementChild?.remove();
  steps.toReversed().forEach((step, index) => {
    const item = list.children[index] ?? list.appendChild(instantiate("#step"));
    item.className = step.kind;
    fill(item, { time: new Date(step.time).toLocaleTimeString([], { hourCycle: "h23" }), what: describeStep(step) });
  });
}

/** @param {Step} step @returns {string} */
function describeStep(step) {
  const { kind, trigger, reason, error, kept = 0, dropped = 0, tokens_before = 0, tokens_after = 0, fallback } = step;
  const cause = trigger ? ` ${trigger === "request" ? "on" : "at"} ${trigger}` : "";
  return {
    start: `Began a summary${cause}`,
    drafted: "Summary ready",
    done: dotted(
      `Compacted${cause}`,
      `${exact(tokens_before)} → ${exact(tokens_after)} tokens`,
      `${plural(dropped, "message")} dropped, ${exact(kept)} kept`,
      fallback && "excerpts stood in for the summary",
    ),
    skipped: `Skipped: ${reason}`,
    error: dotted(`The ${reason} failed`, error),
    window: describeWindowChange(step),
    swept: dotted("Old recalls dropped", `${exact(tokens_before)} → ${exact(tokens_after)} tokens`),
  }[kind];
}

find("#abort").addEventListener("click", async () => {
  try {
    setText(abortResult, (await abort(shownRef)) ? "Aborted." : "There was nothing left to abort.");
  } catch {
    setText(abortResult, "The proxy did not confirm the abort. Try again.");
  }
});

find("#forget").addEventListener("click", async () => {
  const ref = shownRef;
  const name = `“${new URLSearchParams(ref).get("id")}”`;
  const question = `Forget ${name}?\n\nThis deletes its stored summaries and cannot be undone. If its client sends the history again, abridge summarizes it anew.`;
  if (!confirm(question)) return;
  try {
    await forget(ref);
    showForgetResult("good", `Forgot ${name}.`);
  } catch (error) {
    const reason = error instanceof Refusal ? error.reason : "abridge did not answer";
    showForgetResult("bad", `Forgetting ${name} failed: ${reason}. Its summaries may still be stored.`);
  }
});

/** The result stands outside the conversation's view, which may be gone. @param {"good" | "bad"} tone @param {string} text */
function showForgetResult(tone, text) {
  forgetResult.className = `banner ${tone}`;
  showText(forgetResult, text);
  forgetResult.focus();
}
