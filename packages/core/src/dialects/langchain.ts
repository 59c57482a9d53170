// How LangChain's own objects look inside the spans of the three instrumentations that record them.
import { Content } from "../values/content.ts";
import { at, fromJsonText, isObject, type Json } from "../values/json.ts";
import { Unknown } from "../values/unknown.ts";
import { argumentsContent, type RawResponse, readMessage } from "./messages/message.ts";
import type { Observation } from "./observation.ts";
import { markFailed } from "./tool-status.ts";

const NO_ARGUMENT_NAMES = new Unknown(
  "content_not_captured",
  "the span has the argument's value but not its name",
  {
    mayArriveLater: false,
  },
);

/** A tool's output if it is a ToolMessage, which names the call and says how it went. */
export function toolMessageIn(output: Json | undefined): RawResponse | undefined {
  const json = fromJsonText(output);
  const wrapped = at(json, "output") ?? at(json, "outputs") ?? json;
  const message = at(wrapped, "update", "messages", 0) ?? wrapped;
  const fields = at(message, "kwargs") ?? at(message, "data") ?? message;
  return isObject(message) && at(fields, "tool_call_id") !== undefined
    ? readMessage(message)?.responses[0]
    : undefined;
}

export function setToolOutput(seen: Observation, output: Json | undefined): void {
  if (output === undefined) return;
  const message = toolMessageIn(output);
  const result = Content.of(message ? (message.result ?? null) : output);
  seen.result = result;
  seen.callId ??= message?.callId;
  if (message?.markedFailed) markFailed(seen, result.text);
}

/** LangChain records a tool's only argument as its bare value; the model's request still has the name. */
export function setToolInput(seen: Observation, input: Json | undefined): void {
  const args = argumentsContent(input);
  if (args instanceof Unknown || args.value instanceof Unknown || isObject(args.value)) seen.args = args;
  else {
    seen.args = NO_ARGUMENT_NAMES;
    seen.note({ soleArgument: args.text });
  }
}
