/** @import {Detail, Gauge, Step} from "./api.js" */
import { abort, explain, forget } from "./api.js";
import { showChart } from "./chart.js";
import { describeCosts, describeOutgrown } from "./cost.js";
import { fill, find, setText, showItems, showResult, showText } from "./dom.js";
import { describeProblem, nameProblem } from "./failures.js";
import { clock, dotted, exact, plural } from "./format.js";
import { share, showGauge } from "./gauge.js";
import { describeOrigin } from "./names.js";
import { setProse } from "./prose.js";
import { clearRequest, offerRequest } from "./request.js";
import { describeCrowding, describeWindow, describeWindowChange } from "./window.js";

const article = find("#conversation");
const abortResult = find("#abort-result");
let shownRef = "";
let wasRunning = false;

/** @param {string} ref empty if none is chosen @param {Detail | undefined} conversation */
export function showConversation(ref, conversation) {
  if (ref !== shownRef) reset();
  shownRef = ref;
  article.hidden = !conversation;
  find("#missing").hidden = !ref || Boolean(conversation);
  if (!conversation) return clearRequest();

  const { id, firstWords, scope, turnCount, problem, summaryProblem, gauge, totals } = conversation;
  const sideRequests = totals.requests - turnCount;
  fill(article, {
    name: firstWords || id,
    about: dotted(
      describeOrigin(conversation),
      plural(turnCount, "turn"),
      sideRequests > 0 && plural(sideRequests, "other request"),
      plural(totals.compactions, "compaction"),
      firstWords && `ID ${id}`,
      scope && `caller ${scope.slice(0, 8)}`,
    ),
    cost: dotted(...describeCosts(totals).flatMap(({ paid, against }) => [`${paid} with abridge`, against]), describeOutgrown(totals)),
    fill: describeFill(gauge),
    level: gauge.usable ? share(gauge) : "",
  });
  showGauge(find(".fill", article), gauge);
  showText(find("#window"), describeWindow(gauge));
  showText(find("#problem"), problem.cause && `The latest request failed: ${describeProblem(problem)}`);
  showText(find("#summary-problem"), summaryProblem && `The latest summary failed: ${summaryProblem}`);
  showText(find("#crowded"), describeCrowding(gauge));
  showText(find("#relayed"), describeRelaying(gauge));
  showRunning(conversation.running);
  for (const button of [find("#abort"), find("#forget")]) button.hidden = conversation.locked;
  showChart(conversation);
  showAddedText(conversation);
  offerRequest(conversation);
  showSteps(conversation.steps ?? []);
}

/** Drops what belonged to the previous conversation, above all a selection, which would hold its text in place. */
function reset() {
  if (getSelection()?.containsNode(article, true)) getSelection()?.removeAllRanges();
  for (const block of article.querySelectorAll("pre")) block.scrollTop = 0;
  setText(abortResult, "");
}

/** @param {Gauge} gauge @returns {string} */
function describeFill({ tokens, usable, level }) {
  if (!level) return "Its first reply has not ended yet.";
  return usable ? `${exact(tokens)} of ${exact(usable)} usable tokens` : `${exact(tokens)} tokens`;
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
  for (const [name, text] of Object.entries(conversation.text)) setProse(find(`[data-field=${name}]`, article), text);
  fill(article, { textNote: explainText(conversation) });
  for (const block of article.querySelectorAll("details")) block.hidden = !find("pre", block).textContent;
}

/** @param {Detail} conversation @returns {string} empty if the text says it all */
function explainText({ text, textEvicted, locked, gauge }) {
  if (locked) return "Hidden. Open the link that abridge printed when it last started.";
  if (textEvicted) return "The dashboard dropped this text to save memory. The model still gets it.";
  if (gauge.trimmed) return "A message was too long to fit whole, so part of it was cut out.";
  if (!gauge.level || Object.values(text).some(Boolean)) return "";
  return gauge.compacted ? "Older messages were shortened or dropped, with no summary." : "Nothing: the latest request went out with its whole history.";
}

/** @param {Step[]} steps oldest first */
function showSteps(steps) {
  find("#activity").hidden = steps.length === 0;
  showItems(find("#steps"), "#step", steps.toReversed(), (item, step) => {
    item.className = step.kind;
    fill(item, { time: clock(step.time), what: describeStep(step) });
  });
}

/** @param {Step} step @returns {string} */
function describeStep(step) {
  const { kind, trigger, reason, error, kept, dropped, tokensBefore, tokensAfter, fallback } = step;
  const cause = trigger ? ` ${trigger === "request" ? "on" : "at"} ${trigger}` : "";
  const sizes = `${exact(tokensBefore)} → ${exact(tokensAfter)} tokens`;
  return {
    start: `Began a summary${cause}`,
    drafted: "Summary ready",
    done: dotted(
      `Compacted${cause}`,
      sizes,
      dropped ? `${plural(dropped, "message")} dropped, ${exact(kept)} kept` : "long messages trimmed",
      fallback && "used excerpts, as no summary came",
    ),
    skipped: reason === "aborted" ? "Summary aborted" : `Skipped: ${reason}`,
    error: dotted(nameProblem({ cause: reason, status: 0 }), error),
    window: describeWindowChange(step),
    swept: dotted("Removed old recalled passages", sizes),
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
    showResult("good", `Forgot ${name}.`);
  } catch (error) {
    showResult("bad", `Forgetting ${name} failed: ${explain(error)}. Its summaries may still be stored.`);
  }
});
