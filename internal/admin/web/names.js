// How a conversation is told from others.

import { dotted } from "./format.js";

/** @type {Record<string, string>} */
const apis = { chat: "Chat API", responses: "Responses API", messages: "Messages API" };

/** @param {string} api @returns {string} */
export function nameAPI(api) {
  return apis[api] ?? api;
}

/** @param {{client: string, api: string, model: string}} request @returns {string} */
export function describeOrigin({ client, api, model }) {
  return dotted(client, nameAPI(api), model);
}

/** IDs that begin with a prefix or a time differ at their ends. @param {string} id @returns {string} */
export function shortID(id) {
  return id.length > 14 ? `…${id.slice(-10)}` : id;
}
