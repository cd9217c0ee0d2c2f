/** @import {Comparison, Totals} from "./api.js" */
import { dotted, percent, plural, short } from "./format.js";

const currency = /** @type {const} */ ({ style: "currency", currency: "USD" });
const cents = new Intl.NumberFormat("en", currency).format;
const fractions = new Intl.NumberFormat("en", { ...currency, maximumSignificantDigits: 2 }).format;

/** @param {number} amount @returns {string} */
const dollars = (amount) => (amount && Math.abs(amount) < 0.1 ? fractions : cents)(amount);

/** @param {number} count @returns {string} */
const freshTokens = (count) => `${short(Math.round(count))} tokens`;

/**
 * The cost in each unit that was charged, dollars first. The two are never added.
 * @param {Totals} totals
 * @returns {{paid: string, against: string}[]}
 */
export function describeCosts({ cost }) {
  return [...compare(cost.dollars, dollars), ...compare(cost.tokens, freshTokens)];
}

/** @param {Comparison} sums @param {(amount: number) => string} format @returns {{paid: string, against: string}[]} */
function compare({ calls, with: paid, without }, format) {
  if (!calls) return [];
  const saved = without - paid;
  const saving = `saved ${format(saved)}${without > 0 ? ` (${percent(saved / without)})` : ""}`.replaceAll("-", "−");
  return [{ paid: format(paid), against: dotted(`${format(without)} without`, saving) }];
}

/** @param {Totals} totals @returns {string} empty if every request would have fit */
export function describeOutgrown({ outgrown }) {
  return outgrown ? `${plural(outgrown, "turn")} would not have fit without abridge` : "";
}
