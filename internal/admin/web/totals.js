/** @import {Totals} from "./api.js" */
import { describeCosts, describeOutgrown } from "./cost.js";
import { fill, find } from "./dom.js";
import { dotted, exact, percent } from "./format.js";

/** @param {Totals} totals */
export function showTotals(totals) {
  const { reported, cached, summaryFailures, waits, failed } = totals;
  const [cost, unpriced] = describeCosts(totals);
  fill(find("#totals"), {
    cost: cost?.paid ?? "–",
    costNote: cost?.against ?? "nothing charged yet",
    unpriced: unpriced ? `Models with no price: ${dotted(unpriced.paid, unpriced.against)}` : "",
    costUnit: totals.cost.tokens.calls ? "In uncached input tokens. For dollars, set a price under “models”." : "",
    outgrown: describeOutgrown(totals),
    cached: reported ? percent(cached / reported) : "–",
    cachedNote: reported ? "as the provider reported" : "no usage reported",
    compactions: exact(totals.compactions),
    compactionsNote: totals.fallbacks ? `${exact(totals.fallbacks)} used excerpts, as no summary came` : "",
    summariesFailed: summaryFailures ? `${exact(summaryFailures)} ${summaryFailures === 1 ? "summary" : "summaries"} failed` : "",
    waits: exact(waits),
    waitsNote: waits ? `${(totals.waitedNanos / waits / 1e9).toFixed(2)} s on average` : "",
    requests: exact(totals.requests),
    requestsNote: failed ? "" : "none failed",
    failed: failed ? `${exact(failed)} failed` : "",
  });
}
