import { Content } from "../values/content.ts";
import { at, isObject } from "../values/json.ts";
import { NO_STATUS, type Truth, Unknown } from "../values/unknown.ts";
import { unwrapBlocks } from "./messages/message.ts";
import type { Observation } from "./observation.ts";

/** How frameworks name a call to a tool that does not exist, or with arguments its schema rejects. */
const INVALID_CALL =
  /invalid[ _]?(?:tool[ _]?|json )?(?:input|arg|param)|input validation|no[ _]?such[ _]?tool|unknown[ _]?tool|tool\b.{0,60}not[ _]?found|not a valid tool|did not match expected schema|ZodError|ValidationError|ToolInputParsing|^-3260[12]\b/i;
/** What frameworks tell the model in place of a result when a call failed or was denied. */
const FRAMEWORK_ERROR =
  /^(?:Tool execution was not approved|User rejected the tool call |\{"denied"(?:$|: ?true)|AI_\w+Error\b|Error invoking tool |An error occurred while (?:running|parsing) the tool|Error: [^]*Please fix your mistakes\.$)/;
const READS_LIKE_ERROR = /^\W{0,3}(?:\w*(?:error|exception)\b|an error\b|traceback\b|failed\b)/i;
/** The exceptions by which frameworks pause a call for a person's answer. */
const PAUSE = /\b(?:GraphInterrupt|NodeInterrupt|InterruptException|ApprovalRequired|CallDeferred)\b/;
const OPENS_LIKE_MCP = /^\s*\{\s*"(?:content|isError|structuredContent|_?meta)"/;
const PREVIEW_LENGTH = 400;

function describesInvalidCall(error: string): boolean {
  return INVALID_CALL.test(error.slice(0, PREVIEW_LENGTH));
}

export function describesPause(error: string): boolean {
  return PAUSE.test(error);
}

export function markFailed(seen: Observation, error: string): void {
  seen.ok = false;
  seen.note({ error, invalid: describesInvalidCall(error) });
}

export function markPaused(seen: Observation): void {
  seen.ok = NO_STATUS;
  seen.note({ pending: true, error: undefined });
}

/** MCP reports a failed call inside a successful response. */
export function resultReportsFailure(result: Content | Unknown): boolean {
  return mayBeMcpResult(result) && !(result.value instanceof Unknown) && at(result.value, "isError") === true;
}

/** Of an MCP result, what the tool itself returned, so that a rule reads it as it would any other. */
export function plainResult(result: Content | Unknown): Content | Unknown {
  if (!mayBeMcpResult(result)) return result;
  const { value } = result;
  if (value instanceof Unknown || !isObject(value) || !Array.isArray(value.content) || "role" in value)
    return result;
  const plain = value.structuredContent ?? unwrapBlocks(value.content);
  return plain === undefined || plain === value.content ? result : Content.of(plain);
}

function mayBeMcpResult(result: Content | Unknown): result is Content {
  return !(result instanceof Unknown) && OPENS_LIKE_MCP.test(result.opening(32));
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
    return { ok: false, invalid: describesInvalidCall(result.text) };
  }
  return { ok: READS_LIKE_ERROR.test(opening) ? NO_STATUS : true, invalid: false };
}
