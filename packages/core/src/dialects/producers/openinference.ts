import { type Attributes, firstText, type Span, textAttribute } from "../../span.ts";
import { asText, at, fromJsonText, isObject, type Json, tryParseJson } from "../../values/json.ts";
import { Unknown } from "../../values/unknown.ts";
import type { Dialect } from "../dialect.ts";
import {
  completeFromResponse,
  emptyGeneration,
  readUsage,
  setMessages,
  type UsageKeys,
} from "../generation.ts";
import { setToolInput, setToolOutput } from "../langchain.ts";
import { answerOf, type Messages, readMessages } from "../messages/dialogue.ts";
import { unflatten } from "../messages/flattened.ts";
import { type Generation, Observation } from "../observation.ts";
import { markPaused } from "../tool-status.ts";

const REDACTED = "__REDACTED__";
const USAGE_KEYS: UsageKeys = {
  input: ["llm.token_count.prompt"],
  output: ["llm.token_count.completion"],
  cacheRead: ["llm.token_count.prompt_details.cache_read"],
  cacheWrite: ["llm.token_count.prompt_details.cache_write"],
};

const READERS = new Map([
  ["TOOL", readTool],
  ["LLM", readModelCall],
  ["AGENT", readAgent],
]);

export const openInference: Dialect = {
  name: "OpenInference",
  prefixes: ["openinference.", "llm."],
  advice: {
    content: "unset OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS",
    conversation:
      "wrap each turn in setSession (using_session in Python); LangGraph's thread_id does the same",
  },
  read(span) {
    const kind =
      textAttribute(span.attributes, "openinference.span.kind")?.toUpperCase() ?? kindIfEvicted(span);
    if (kind === undefined) return undefined;
    const seen = READERS.get(kind)?.(span);
    if (seen)
      seen.agent = /"lc_agent_name": ?"([^"\\]+)"/.exec(
        textAttribute(span.attributes, "metadata") ?? "",
      )?.[1];
    return seen ?? new Observation(span, "other", "");
  },
};

/** A long history pushes a model span past the attribute limit, and the kind may be among the losses. */
function kindIfEvicted({ attributes, droppedAttributesCount }: Span): string | undefined {
  return droppedAttributesCount > 0 &&
    [...attributes.keys()].some((key) => key.startsWith("llm.input_messages."))
    ? "LLM"
    : undefined;
}

function shown(attributes: Attributes, key: string): Json | undefined {
  const value = attributes.get(key);
  return value === REDACTED ? undefined : value;
}

function readTool(span: Span): Observation | undefined {
  const { attributes } = span;
  // This is no call of its own: the model's request has the hand-off under its real name.
  if (/^handoff(?: to |$)/.test(span.name)) return undefined;
  const seen = new Observation(span, "tool", textAttribute(attributes, "tool.name") ?? span.name);
  seen.callId = firstText(attributes, ["tool.id", "tool_call.id"]);
  setToolInput(seen, toolInput(attributes));
  const output = shown(attributes, "output.value");
  // OpenAI Agents for Python ends the span without an error when the call must wait for approval.
  if (typeof output === "string" && /^FunctionToolResult\([^]*\bToolApprovalItem\(/.test(output))
    markPaused(seen);
  else setToolOutput(seen, output);
  return seen;
}

/** smolagents records a Python call. `tool.parameters` has the names of its positional arguments, in order. */
function toolInput(attributes: Attributes): Json | undefined {
  const input = shown(attributes, "input.value");
  const call = typeof input === "string" && input.includes('"kwargs"') ? tryParseJson(input) : undefined;
  const positional = at(call, "args");
  const named = at(call, "kwargs");
  if (!Array.isArray(positional) || !isObject(named)) return input;
  const [first] = positional;
  if (first === undefined) return named;

  const parameters = fromJsonText(attributes.get("tool.parameters"));
  const names = isObject(parameters) ? Object.keys(parameters) : [];
  // Like the tool itself, take a lone map of its parameters for the named arguments.
  const isMap = isObject(first) && Object.keys(first).every((key) => names.includes(key));
  if (positional.length === 1 && isMap && Object.keys(named).length === 0) return first;
  if (positional.length > names.length) return positional.length === 1 ? first : positional;
  return { ...Object.fromEntries(positional.map((value, index) => [names[index]!, value])), ...named };
}

function readModelCall(span: Span): Observation {
  const generation = readGeneration(span);
  const response = shown(span.attributes, "output.value");
  const parsedResponse = fromJsonText(response);
  completeFromResponse(generation, parsedResponse);
  const seen = new Observation(span, "llm", generation.model ?? span.name);
  seen.generation = generation;
  setMessages(
    seen,
    bestMessages(span, readMessages(shown(span.attributes, "input.value")), "llm.input_messages."),
    bestMessages(span, readMessages(parsedResponse ?? response), "llm.output_messages."),
  );
  return seen;
}

/** The raw request and response hold call ids and statuses, and outlast the attribute limit. */
function bestMessages({ attributes, droppedAttributesCount }: Span, raw: Messages, prefix: string): Messages {
  if ((raw && !(raw instanceof Unknown)) || droppedAttributesCount > 0) return raw;
  const list = unflatten(attributes, prefix, ["message", "message_content", "tool_call"]);
  const messages = list
    ?.filter(isObject)
    .map((message) => ({ ...message, content: message.content ?? message.contents ?? null }));
  return JSON.stringify(messages)?.includes(REDACTED) ? undefined : (readMessages(messages) ?? raw);
}

function readAgent(span: Span): Observation {
  const { attributes } = span;
  const seen = new Observation(
    span,
    "agent",
    firstText(attributes, ["agent.name", "gen_ai.agent.name", "graph.node.id"]) ?? span.name,
  );
  const answer = asText(shown(attributes, "output.value"));
  // JSON here is a framework's state, and not what it said.
  const isProse =
    answer !== undefined &&
    attributes.get("output.mime_type") !== "application/json" &&
    !/^[[{]/.test(answer);
  seen.generation = { ...readGeneration(span), output: isProse ? answerOf(answer) : undefined };
  return seen;
}

function readGeneration({ attributes }: Span): Generation {
  return {
    ...emptyGeneration(),
    model: textAttribute(attributes, "llm.model_name"),
    provider: firstText(attributes, ["llm.provider", "llm.system"]),
    usage: readUsage(attributes, USAGE_KEYS),
    finishReason: textAttribute(attributes, "llm.finish_reason"),
  };
}
