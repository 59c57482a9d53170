import { firstText, type Span, textAttribute } from "../../span.ts";
import { Content } from "../../values/content.ts";
import { fromJsonText, isObject, type Json, type JsonObject } from "../../values/json.ts";
import { NO_RESULT } from "../../values/unknown.ts";
import type { Dialect } from "../dialect.ts";
import { emptyGeneration, readUsage, setMessages, type UsageKeys } from "../generation.ts";
import { answerOf, type Messages, readMessages } from "../messages/dialogue.ts";
import { argumentsContent } from "../messages/message.ts";
import { Observation } from "../observation.ts";
import { readAsGenAi } from "./genai.ts";

/** The SDK has no conversation id of its own; these are the names its users give theirs. */
export const VERCEL_CONVERSATION_KEYS = ["ai.telemetry.metadata.", "ai.settings.context."].flatMap((prefix) =>
  ["sessionId", "conversationId", "threadId", "chatId", "session_id", "conversation_id", "thread_id"].map(
    (name) => prefix + name,
  ),
);

const USAGE_KEYS: UsageKeys = {
  input: ["ai.usage.inputTokens", "ai.usage.promptTokens"],
  output: ["ai.usage.outputTokens", "ai.usage.completionTokens"],
  cacheRead: ["ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens"],
  cacheWrite: ["ai.usage.inputTokenDetails.cacheWriteTokens"],
};

/** Vercel AI SDK 5 and 6. Version 7 follows the GenAI conventions. */
export const vercelAi: Dialect = {
  name: "Vercel AI SDK",
  prefixes: ["ai."],
  advice: {
    content: "leave recordInputs and recordOutputs on in experimental_telemetry",
    conversation: "pass metadata: { sessionId } in experimental_telemetry",
  },
  read(span) {
    if (span.attributes.get("ai.toolCall.name") !== undefined) return readTool(span);
    const operation = textAttribute(span.attributes, "ai.operationId");
    if (operation === undefined) return undefined;
    if (/\.do(?:Generate|Stream)$/.test(operation)) return readModelCall(span);
    return /^ai\.(?:generate|stream)(?:Text|Object)$/.test(operation)
      ? readAgent(span)
      : new Observation(span, "other", "");
  },
};

function readTool(span: Span): Observation {
  const { attributes } = span;
  const seen = new Observation(span, "tool", textAttribute(attributes, "ai.toolCall.name") ?? "");
  seen.callId = textAttribute(attributes, "ai.toolCall.id");
  seen.args = argumentsContent(attributes.get("ai.toolCall.args") ?? attributes.get("ai.toolCall.input"));
  const result = attributes.get("ai.toolCall.result") ?? attributes.get("ai.toolCall.output");
  seen.result = result === undefined ? NO_RESULT : Content.of(result);
  return seen;
}

function readModelCall(span: Span): Observation {
  const { attributes } = span;
  const seen = readAsGenAi(span, "llm", textAttribute(attributes, "ai.model.id"));
  const generation = seen.generation!;
  generation.model ??= firstText(attributes, ["ai.response.model", "ai.model.id"]);
  generation.usage = readUsage(attributes, USAGE_KEYS) ?? generation.usage;
  generation.finishReason ??= textAttribute(attributes, "ai.response.finishReason");

  const text = firstText(attributes, ["ai.response.text", "ai.response.object"]);
  const written = fromJsonText(attributes.get("ai.response.toolCalls"));
  const calls = Array.isArray(written) ? written.filter(isObject) : [];
  const reply = text === undefined && calls.length === 0 ? undefined : replyOf(text, calls);
  setMessages(seen, readMessages(attributes.get("ai.prompt.messages")), reply);
  // Every call that the SDK runs gets a span, so one without is waiting for approval or for the client.
  if (calls.length > 0) seen.note({ pending: true });
  return seen;
}

/** A reply as the SDK records it, and so also Mastra: the text apart from a list of calls. */
export function replyOf(text: Json | undefined, calls: readonly JsonObject[]): Messages {
  const parts = calls.map((call) => ({ ...call, type: "tool-call" }));
  return readMessages([{ role: "assistant", content: [text ?? null, ...parts] }]);
}

/** Its usage is left out: in version 5 that is the last model call's, and no total. */
function readAgent(span: Span): Observation {
  const seen = new Observation(
    span,
    "agent",
    textAttribute(span.attributes, "ai.telemetry.functionId") ?? span.name,
  );
  const text = textAttribute(span.attributes, "ai.response.text");
  seen.generation = { ...emptyGeneration(), output: text === undefined ? undefined : answerOf(text) };
  return seen;
}
