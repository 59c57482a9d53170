import { firstText, type Span, textAttribute } from "../../span.ts";
import { Content } from "../../values/content.ts";
import { asText, at, fromJsonText, isObject, type Json } from "../../values/json.ts";
import { Unknown } from "../../values/unknown.ts";
import type { Dialect } from "../dialect.ts";
import { setMessages } from "../generation.ts";
import { setToolInput, setToolOutput, toolMessageIn } from "../langchain.ts";
import { readMessages } from "../messages/dialogue.ts";
import { ANY_NAME, Observation } from "../observation.ts";
import { markFailed } from "../tool-status.ts";
import { readAsGenAi } from "./genai.ts";

export const OPENLLMETRY_CONVERSATION_KEYS = ["session_id", "thread_id", "conversation_id"].map(
  (name) => `traceloop.association.properties.${name}`,
);

/** LangChain's classes, which the JavaScript instrumentation gives in place of a tool's name. */
const TOOL_CLASS = /^(?:Dynamic)?(?:Structured)?Tool$/;

/** OpenLLMetry's own spans. Its model spans follow the GenAI conventions. */
export const openLlmetry: Dialect = {
  name: "OpenLLMetry",
  prefixes: ["traceloop."],
  advice: {
    content: "unset TRACELOOP_TRACE_CONTENT=false",
    conversation: "wrap each turn in withConversation and withWorkflow",
  },
  read(span) {
    const kind = textAttribute(span.attributes, "traceloop.span.kind");
    if (kind === undefined) return undefined;
    const operation = span.attributes.get("gen_ai.operation.name");
    if (kind === "tool" || operation === "execute_tool") return readTool(span);
    if (kind !== "agent" && operation !== "invoke_agent") return readGraphStep(span);
    return readAsGenAi(
      span,
      "agent",
      firstText(span.attributes, ["gen_ai.agent.name", "traceloop.entity.name"]),
    );
  },
};

function readTool(span: Span): Observation {
  const { attributes } = span;
  const output = attributes.get("traceloop.entity.output");
  const given =
    firstText(attributes, ["gen_ai.tool.name", "traceloop.entity.name"]) ?? span.name.replace(/\.tool$/, "");
  const seen = readAsGenAi(
    span,
    "tool",
    TOOL_CLASS.test(given) ? (toolMessageIn(output)?.name ?? ANY_NAME) : given,
  );
  const written = attributes.get("traceloop.entity.input");
  const input = fromJsonText(written);
  if (seen.args instanceof Unknown) setToolInput(seen, input === undefined ? written : argumentsIn(input));

  if (at(input, "tool_name") === undefined) {
    if (seen.result instanceof Unknown) setToolOutput(seen, output);
    return seen;
  }
  const mcpOutput = fromJsonText(output);
  const result = at(mcpOutput, "result") ?? output;
  if (result !== undefined) seen.result = Content.of(result);
  if (at(mcpOutput, "is_error") === true) markFailed(seen, asText(result) ?? "error");
  return seen;
}

/** MCP's request, LangChain's Python callback, or a decorated function's call. */
function argumentsIn(input: Json): Json | undefined {
  if (!isObject(input)) return input;
  if ("tool_name" in input) return input.arguments ?? {};
  if ("input_str" in input) return input.inputs ?? input.input_str;
  if (!Array.isArray(input.args)) return input;
  return input.args.length === 0
    ? (input.kwargs ?? {})
    : input.args.length === 1
      ? input.args[0]
      : input.args;
}

/**
 * The JavaScript instrumentation's model spans lack the calls that the model asked for, and its failed
 * tool spans lack their name. The graph's state, which each step is given, has both.
 */
function readGraphStep(span: Span): Observation {
  const seen = new Observation(span, "other", "");
  const state = span.parentSpanId === "" ? undefined : span.attributes.get("traceloop.entity.input");
  const messages =
    typeof state === "string" && state.includes('"tool_call') ? readMessages(state) : undefined;
  if (!messages || messages instanceof Unknown) return seen;
  const last = messages.at(-1);
  if (last?.requests.length) setMessages(seen, undefined, [last]);
  else if (last?.role === "tool")
    setMessages(seen, messages.slice(messages.findLastIndex(({ role }) => role === "assistant")), undefined);
  return seen;
}
