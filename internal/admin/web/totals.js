/** @import {Totals} from "./api.js" */
import { fill, find } from "./dom.js";
import { dotted, exact, percent, plural, saved, short } from "./format.js";

/** @param {Totals} totals */
export function showTotals(totals) {
  const { sent, forwarded, reported, cached, summaryTokens, summaryFailures, waits, failed } = totals;
  fill(find("#totals"), {
    saved: saved(totals),
    savedNote: `${short(sent)} sent − ${short(forwarded)} forwarded − ${short(summaryTokens)} on summaries`,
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
