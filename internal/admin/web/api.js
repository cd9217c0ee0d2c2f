// The admin listener's JSON; the Go types with json tags are its source.
import { currentToken } from "./token.js";

/**
 * @typedef {Record<"calls" | "with" | "without", number>} Comparison
 * @typedef {Record<"requests" | "failed" | "sent" | "forwarded" | "reported" | "cached" | "summaryCalls" |
 *   "summaryFailures" | "summaryTokens" | "compactions" | "fallbacks" | "waits" | "waitedNanos" | "outgrown", number> &
 *   {cost: Record<"dollars" | "tokens", Comparison>}} Totals
 * @typedef {{total: number, input?: number, source: string}} ModelWindow
 * @typedef {{tokens: number, window: number, usable: number, warn: number, danger: number, level: string,
 *   believed: ModelWindow, stated: ModelWindow, forgotten: boolean, fixed: number, crowded: boolean, relayed: string,
 *   compacted: boolean, trimmed: boolean}} Gauge
 * @typedef {{cause: string, status: number, detail: string}} Problem
 * @typedef {Record<"id" | "firstWords" | "model" | "api" | "client", string>} Names
 * @typedef {Names & {ref: string, serial: number, scope: string, idleSeconds: number, turnCount: number, problem: Problem,
 *   summaryProblem: string, running: boolean, gauge: Gauge, totals: Totals}} Row
 * @typedef {{filter: string, only: string, skip: number, held: number[]}} Listing
 * @typedef {{baseURL: string, notice: string, locked: boolean, totals: Totals, held: number, rows: Row[],
 *   matches: number, folded: number}} Overview
 * @typedef {{time: number, sent: number, forwarded: number, cached: number, compacted?: boolean, swept?: boolean,
 *   recalled?: boolean, failed?: boolean}} Turn
 * @typedef {{kind: "start" | "drafted" | "done" | "skipped" | "error" | "window" | "swept", fallback: boolean} &
 *   Record<"trigger" | "reason" | "error", string> &
 *   Record<"time" | "kept" | "dropped" | "tokensBefore" | "tokensAfter" | "window" | "windowBefore", number>} Step
 * @typedef {Row & {turns?: Turn[], steps?: Step[], text: Record<"summary" | "notes" | "recalled", string>,
 *   textEvicted: boolean, locked: boolean}} Detail
 * @typedef {Problem & Names & {ref?: string, time: number, times: number}} Failure
 * @typedef {{model: string, api: string, scope: string, ref: string, gauge: Gauge}} WindowRow
 * @typedef {{rows: WindowRow[], more: boolean}} Windows
 * @typedef {{number?: number, name: string, fate: string, sent: string, forwarded?: string, recalled?: boolean}} Part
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

/** @param {unknown} error of a call @returns {string} */
export function explain(error) {
  return error instanceof Refusal ? error.reason : "abridge did not answer";
}

/** @param {Listing} listing @returns {Promise<Overview>} */
export async function getOverview({ filter, only, skip, held }) {
  return (await call("GET", `api/overview?${new URLSearchParams({ filter, only, skip: `${skip}`, held: held.join() })}`))?.json();
}

/** @returns {Promise<Failure[]>} */
export async function getFailures() {
  return (await call("GET", "api/failures"))?.json();
}

/** @returns {Promise<Windows>} */
export async function getWindows() {
  return (await call("GET", "api/windows"))?.json();
}

/** @param {string} ref @returns {Promise<{time: number, parts: Part[]} | undefined>} */
export async function getRequest(ref) {
  return (await call("GET", `api/request?${ref}`, 404))?.json();
}

/** @param {string} query a conversation's ref, with an api and a model @returns {Promise<void>} */
export async function forgetWindow(query) {
  await call("POST", `api/forget-window?${query}`);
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
