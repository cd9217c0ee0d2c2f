/** @import {Totals} from "./api.js" */
import { describeCosts, describeOutgrown } from "./cost.js";
import { fill, find } from "./dom.js";
import { dotted, exact, percent, plural } from "./format.js";

/** @param {Totals} totals */
export function showTotals(totals) {
  const { reported, cached, summaryFailures, waits, failed } = totals;
  const [cost, unpriced] = describeCosts(totals);
  fill(find("#totals"), {
    cost: cost?.paid ?? "–",
    costNote: cost?.against ?? "nothing charged yet",
    unpriced: unpriced ? `Models with no price: ${dotted(unpriced.paid, unpriced.against)}` : "",
    costUnit: totals.cost.tokens.calls ? "Tokens are fresh input tokens. For dollars, set a price under “models”." : "",
    outgrown: describeOutgrown(totals),
    cached: reported ? percent(cached / reported) : "–",
    cachedNote: reported ? "as the provider reported" : "no usage reported",
    compactions: exact(totals.compactions),
    compactionsNote: dotted(plural(totals.fallbacks, "fallback"), summaryFailures > 0 && plural(summaryFailures, "failed call")),
    waits: exact(waits),
    waitsNote: waits ? `${(totals.waitedNanos / waits / 1e9).toFixed(2)} s on average` : "for a summary",
    requests: exact(totals.requests),
    requestsNote: failed ? `${exact(failed)} failed` : "none failed",
  });
}
