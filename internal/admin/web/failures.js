// What failed and why, in words.

/** @import {Failure, Problem} from "./api.js" */
import { fill, find, showItems } from "./dom.js";
import { clock, dotted, exact } from "./format.js";
import { describeOrigin } from "./names.js";

/** @type {Record<string, string>} by the cause of an events.Request, or the part that a compact.EventError names */
const causes = {
  provider_too_long: "Too long for the model",
  error_in_reply: "Error inside the reply",
  stream_cut: "Stream broke off",
  client_left: "Client disconnected",
  upstream_timeout: "Provider timed out",
  invalid_api_key: "Key refused by abridge",
  invalid_json: "Invalid JSON",
  body_too_large: "Request too large",
  too_many_messages: "Too many messages",
  context_length_exceeded: "Too long for the model",
  summarizer: "Summary failed",
  selector: "The “before” hook failed",
  reviewer: "The “after” hook failed",
  store: "The store failed",
};

/** @param {Pick<Problem, "cause" | "status">} problem @returns {string} empty if there is none */
export function nameProblem({ cause, status }) {
  if (cause === "upstream_unreachable") return status < 300 ? causes.stream_cut : "Provider unreachable";
  if (cause !== "provider_error") return cause && (causes[cause] ?? "Refused by abridge");
  if (status === 401 || status === 403) return "Key refused by the provider";
  return status === 429 ? "Rate limited" : "Provider error";
}

/** @param {Problem} problem @returns {string} empty if there is none */
export function describeProblem(problem) {
  return dotted(nameProblem(problem), problem.status > 0 && `status ${problem.status}`, problem.detail);
}

/** @param {Failure[] | undefined} failures the latest first, if they are to be shown */
export function showFailures(failures) {
  find("#failures").hidden = !failures;
  if (!failures) return;
  find("#no-failures").hidden = failures.length > 0;
  showItems(find("#failure-rows"), "#failure", failures, (item, failure) => {
    const { ref, id, firstWords, time, times } = failure;
    fill(item, {
      time: clock(time),
      what: describeProblem(failure),
      times: times > 1 ? `${exact(times)} times` : "",
      name: firstWords || id,
      about: describeOrigin(failure),
    });
    if (ref) find("a", item).setAttribute("href", `#${ref}`);
    else find("a", item).removeAttribute("href");
  });
}
