// The admin listener's JSON; views.go is its source.
import { currentToken } from "./token.js";

/**
 * @typedef {Record<"calls" | "with" | "without", number>} Comparison
 * @typedef {Record<"requests" | "failed" | "sent" | "forwarded" | "reported" | "cached" | "summaryCalls" |
 *   "summaryFailures" | "summaryTokens" | "compactions" | "fallbacks" | "waits" | "waitedNanos" | "outgrown", number> &
 *   {cost: Record<"dollars" | "tokens", Comparison>}} Totals
 * @typedef {{tokens: number, window: number, usable: number, warn: number, danger: number, level: string,
 *   source: string, fixed: number, crowded: boolean, relayed: string}} Gauge
 * @typedef {{ref: string, id: string, scope: string, model: string, api: string, idleSeconds: number, status: number,
 *   running: boolean, gauge: Gauge, totals: Totals}} Row
 * @typedef {{baseURL: string, notice: string, locked: boolean, totals: Totals, held: number, rows: Row[],
 *   more: boolean}} Overview
 * @typedef {{sent: number, forwarded: number, cached: number, compacted?: boolean, recalled?: boolean,
 *   failed?: boolean}} Turn
 * @typedef {{kind: "start" | "drafted" | "done" | "skipped" | "error" | "window" | "swept", time: string, trigger?: string,
 *   reason?: string, error?: string, kept?: number, dropped?: number, tokens_before?: number, tokens_after?: number,
 *   fallback?: boolean, window?: number, window_before?: number}} Step
 * @typedef {Row & {turns?: Turn[], steps?: Step[], text: Record<"summary" | "notes" | "recalled", string>,
 *   textEvicted: boolean, locked: boolean}} Detail
 */

const timeoutMs = 5000;

/** A reply with a status that the page cannot use. */
export class Refusal extends Error {
  /** @param {number} status @param {string} body */
  constructor(status, body) {
    super(`status ${status}`);
    this.reason = body.match(/^abridge: (.*)/s)?.[1].trim() ?? this.message;
  }
}

/**
 * @param {string} method
 * @param {string} path
 * @param {number} [absent] the status that means "there is none"
 * @returns {Promise<Response | null>}
 */
async function call(method, path, absent) {
  // A bare path would inherit any password in the page's address, which fetch rejects.
  const url = new URL(path, location.origin + location.pathname);
  const headers = { "X-Dashboard-Token": currentToken() };
  const response = await fetch(url, { method, headers, signal: AbortSignal.timeout(timeoutMs) });
  if (response.status === absent) return null;
  if (!response.ok) throw new Refusal(response.status, await response.text());
  return response;
}

/** @param {string} filter @returns {Promise<Overview>} */
export async function getOverview(filter) {
  return (await call("GET", `api/overview?${new URLSearchParams({ filter })}`))?.json();
}

/** @param {string} ref @returns {Promise<Detail | undefined>} */
export async function getConversation(ref) {
  return (await call("GET", `api/conversation?${ref}`, 404))?.json();
}

/** @param {string} ref @returns {Promise<boolean>} whether a compaction was running */
export async function abort(ref) {
  return (await call("POST", `api/abort?${ref}`, 409)) !== null;
}

/** @param {string} ref @returns {Promise<void>} */
export async function forget(ref) {
  await call("POST", `api/forget?${ref}`);
}
