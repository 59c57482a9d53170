import type { Content } from "../values/content.ts";
import { isObject } from "../values/json.ts";
import { NO_STATUS, type Truth, Unknown } from "../values/unknown.ts";

/** How frameworks name a call to a tool that does not exist, or with arguments its schema rejects. */
const INVALID_CALL =
  /invalid[ _]?(?:tool[ _]?)?(?:input|arg|param)|no[ _]?such[ _]?tool|unknown[ _]?tool|tool[ _]?not[ _]?found|ZodError|ValidationError|ToolInputParsing|^-3260[12]$/i;
const FRAMEWORK_ERROR = /^AI_\w+Error\b/;
const READS_LIKE_ERROR = /^\W{0,3}(?:\w*(?:error|exception)\b|an error\b|traceback\b|failed\b)/i;
const OPENS_LIKE_MCP = /^\s*\{\s*"(?:content|isError|structuredContent|_?meta)"/;
const PREVIEW_LENGTH = 200;

export function describesInvalidCall(error: string): boolean {
  return INVALID_CALL.test(error.slice(0, PREVIEW_LENGTH));
}

/** MCP reports a failed call inside a successful response. */
export function resultReportsFailure(result: Content | Unknown): boolean {
  if (result instanceof Unknown || !OPENS_LIKE_MCP.test(result.opening(32)) || !result.mayHaveKey("isError"))
    return false;
  return isObject(result.value) && result.value.isError === true;
}

/**
 * A tool's answer as a model was shown it. Such an answer has no status of its own, so one that
 * merely reads like an error proves neither failure nor success.
 */
export function judgeResponse(
  result: Content | Unknown,
  markedFailed: boolean,
): { ok: Truth; invalid: boolean } {
  if (result instanceof Unknown) return { ok: markedFailed ? false : NO_STATUS, invalid: false };
  const opening = result.opening(PREVIEW_LENGTH);
  if (markedFailed || FRAMEWORK_ERROR.test(opening) || resultReportsFailure(result)) {
    return { ok: false, invalid: describesInvalidCall(opening) };
  }
  return { ok: READS_LIKE_ERROR.test(opening) ? NO_STATUS : true, invalid: false };
}
